import { setTimeout as sleep } from 'node:timers/promises';
import type { Gateway, RoundListener, RoundRequest } from '../../gateway/gateway.js';
import type { RunnerResult } from '../../page-actions/runner-block.js';
import { type ActionCall, CALL_LIMITS, readActionCalls } from '../../protocol/action-blocks.js';
import { ADMISSION_ERRORS, FoyerError } from '../../protocol/errors.js';
import type { ProgressEvent } from '../../protocol/wire.js';
import { fitResults, lengthOf, MAX_RESULT_LENGTH } from './fit-results.js';
import { markOfRound, rejoinRest } from './rejoin-chain.js';
import { type ChainOutcome, type Link, MAX_CALL_ROUNDS, type RoundChain } from './round-chain.js';
import type { CallSite, Toolbox } from './toolbox.js';

const MAX_ATTEMPTS = 5;
const RETRY = { defaultMs: 500, maxMs: 15_000 };
/** More than may run, so that the agent is told of the ones too many. */
const MAX_ANSWERED_CALLS = 2 * CALL_LIMITS.calls;

const PAGE_CALL_NOTE = 'The page runs this call once you have finished your reply. Do not repeat it.';
const WITHHELD_NOTE = 'Its content could not be passed on. Do not repeat a change to see it.';
const LAST_ROUND_NOTE = 'No further call can be made for this message. Answer the visitor now.';

/** The turn, as its loop sees it. */
type LoopHost = RoundListener & Pick<CallSite, 'turnId' | 'allowMore'>;

/** Runs the calls in each answer and sends their results to the agent, until an answer has none. */
export class CallLoop {
  /** In the latest round, which must then not be sent again. */
  private progressed = false;

  constructor(
    private readonly chain: RoundChain,
    private readonly gateway: Gateway,
    private readonly toolbox: Toolbox,
    private readonly request: RoundRequest,
    private readonly host: LoopHost,
    /** Gives the turn up if another replica has taken it. */
    private readonly checkLease: () => Promise<void>,
  ) {}

  async play(): Promise<ChainOutcome> {
    const { chain, gateway, toolbox, request } = this;
    const { conversation, mark } = request;
    let last = await chain.follow(gateway.startRound(request, this.host));
    if (last.foundEarlier && gateway.rejoin && mark)
      return rejoinRest(chain, last, gateway.rejoin, { conversation, mark });

    while (!(last.result instanceof FoyerError)) {
      await toolbox.confirmHeard();
      if (last.calls.length === 0) break;
      const results = [...pendingPageCalls(last.result.content), ...(await this.runCalls(last.calls))];
      last = await this.report(chain.next > MAX_CALL_ROUNDS ? withNote(results, LAST_ROUND_NOTE) : results);
    }
    return { ...last, acted: toolbox.acted };
  }

  /** In order, since a later call may count on an earlier one. */
  private async runCalls(calls: ActionCall[]): Promise<RunnerResult[]> {
    const { chain, host } = this;
    const results = [];
    for (const [index, call] of calls.slice(0, MAX_ANSWERED_CALLS).entries()) {
      if (chain.signal.aborted) break;
      const label = { id: `${chain.next - 1}.${index + 1}.${call.id}`, name: call.name };
      host.progress({ type: 'tool_call', ...label });
      const result = await this.toolbox.run(call, {
        turnId: host.turnId,
        callId: label.id,
        signal: chain.signal,
        mayGoOn: () => this.mayGoOn(),
        allowMore: (ms) => host.allowMore(ms),
        show: (event) => host.progress(event),
      });
      const { status } = result;
      host.progress({
        type: 'tool_result',
        ...label,
        isError: status !== 'ok',
        unknown: status === 'unknown' || undefined,
      });
      results.push(result);
    }
    return results;
  }

  /** The visitor's message has been taken, so a refusal of this one is not theirs to deal with. */
  private async report(results: RunnerResult[]): Promise<Link> {
    let length = MAX_RESULT_LENGTH;
    this.progressed = false;
    for (let attempt = 1; await this.mayGoOn(); attempt++) {
      const link = await this.send(results, length).catch((error: unknown) => notSent(FoyerError.from(error)));
      const { result: failure } = link;
      if (!(failure instanceof FoyerError) || !(link.unsent || isRefusal(failure))) return link;
      if (attempt === MAX_ATTEMPTS || this.progressed)
        return { ...link, result: new FoyerError('run_failed', { cause: failure }) };
      // A filter may object to what a runner said. Left unheard, that would spoil each later message too.
      if (failure.code === 'POLICY_DENIED' && attempt === MAX_ATTEMPTS - 1) results = statusesOf(results);
      // An upstream may count differently, or count the earlier rounds too.
      if (failure.code === 'too_long') length = Math.floor(Math.min(length, Math.max(...results.map(lengthOf))) / 3);
      else await this.pause(Math.min(failure.retryAfterMs ?? RETRY.defaultMs * attempt, RETRY.maxMs));
    }
    return notSent(new FoyerError('cancelled'));
  }

  private async send(results: RunnerResult[], length: number): Promise<Link> {
    const { chain, gateway, request } = this;
    const { conversation } = request;
    const mark = request.mark && markOfRound(request.mark, chain.next);
    const turn = { agent: conversation.agent, resumable: mark !== undefined };
    const input = await fitResults(gateway, { ...request.input, text: '', results }, turn, length);
    if (chain.signal.aborted) return notSent(new FoyerError('cancelled'));
    // A session is freed only just after its run has ended.
    return chain.follow(gateway.startRound({ conversation, input, mark, mayBeBusy: true }, this.sequelListener()));
  }

  /** The stream is open already, and this round's words begin a new paragraph. */
  private sequelListener(): RoundListener {
    let gap = this.chain.said.length > 0 ? '\n\n' : '';
    const progress = (event: ProgressEvent): void => {
      this.progressed = true;
      if (event.type !== 'delta') return this.host.progress(event);
      this.host.progress({ type: 'delta', text: gap + event.text });
      gap = '';
    };
    return { opened: () => undefined, progress };
  }

  private async mayGoOn(): Promise<boolean> {
    await this.checkLease();
    return !this.chain.signal.aborted;
  }

  private async pause(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.chain.signal }).catch(() => undefined);
  }
}

const isRefusal = ({ code }: FoyerError): boolean => [...ADMISSION_ERRORS, 'rate_limited', 'too_long'].includes(code);

const notSent = (result: FoyerError): Link => ({ result, mayBeRunning: false, unsent: true, calls: [] });

/** The page has been streamed these, and acts on them after `done`. An agent that heard nothing would call again. */
function pendingPageCalls(answer: string): RunnerResult[] {
  const calls = readActionCalls(answer).slice(0, MAX_ANSWERED_CALLS);
  return calls.map(({ id, name }) => ({ id, name, status: 'pending', note: PAGE_CALL_NOTE }));
}

function statusesOf(results: RunnerResult[]): RunnerResult[] {
  return withNote(
    results.map(({ id, name, status, note }) => ({ id, name, status, note })),
    WITHHELD_NOTE,
  );
}

function withNote(results: RunnerResult[], note: string): RunnerResult[] {
  return results.map((result) => ({ ...result, note: [result.note, note].filter(Boolean).join(' ') }));
}
