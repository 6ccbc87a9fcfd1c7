import { faultInArguments } from '../../protocol/action-arguments.js';
import { fieldsOf, textOf } from '../../protocol/json.js';
import type { Envelope, ResultMessage } from '../../protocol/runner/messages.js';
import type { Action } from './actions.js';
import { type Catalogue, schemaOf } from './catalogue.js';
import type { RunnerLog } from './log.js';
import { failed, refused, succeeded } from './results.js';

const DEFAULT_TIMEOUT_MS = 120_000;

/** Checks an envelope that is known to be authentic, fresh and new, and calls its handler. */
export class Executor {
  /** Set when the runner begins to stop. */
  closed = false;
  private running = 0;

  constructor(
    private readonly catalogue: Catalogue,
    private readonly concurrency: number,
    private readonly log: RunnerLog,
  ) {}

  async execute(envelope: Envelope): Promise<ResultMessage> {
    const { id, capability, args } = envelope;
    const refuse = (reason: string, logged = reason): ResultMessage => {
      this.log.warn({ id, capability }, `refused: ${logged}`);
      return refused(id, reason);
    };
    const action = this.catalogue.find(envelope);
    if (!action) return refuse('the runner has no such action in that project and environment.');
    const fault = faultInArguments(schemaOf(action), args);
    // The fault may quote an argument, so it stays out of the log.
    if (fault) return refuse(fault, 'the arguments do not fit.');
    if (this.closed) return refuse('the runner is stopping.');
    if (this.running >= this.concurrency) return refuse(`the runner is busy with ${this.running} other calls.`);

    const started = performance.now();
    this.running++;
    const result = await this.call(action, envelope).finally(() => this.running--);
    this.log.info({ id, capability, ok: result.ok, ms: Math.round(performance.now() - started) }, 'ran');
    return result;
  }

  private async call(action: Action, { id, capability, environment, args }: Envelope): Promise<ResultMessage> {
    const signal = AbortSignal.timeout(action.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    try {
      return succeeded(id, await action.handler(args as never, { id, environment, signal }));
    } catch (err) {
      // By name, because the user's file may have imported another copy of this package.
      const { name, message } = fieldsOf(err);
      if (name === 'Refusal') return failed(id, textOf(message) || 'The action refused.');
      this.log.error({ id, capability, err }, 'the handler threw');
      const caution = action.effect === 'read' ? '' : ' It may have had its effect, so do not repeat it.';
      return failed(id, `The action failed. The runner's log says why.${caution}`);
    }
  }
}
