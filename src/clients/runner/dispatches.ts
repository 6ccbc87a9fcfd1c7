import { Journal } from '../../protocol/journal.js';
import { cut } from '../../protocol/json.js';
import { MAX_DISPATCH_AGE_MS, MAX_DISPATCH_LEAD_MS } from '../../protocol/runner/limits.js';
import type { DispatchMessage, Envelope, ResultMessage } from '../../protocol/runner/messages.js';
import { canonicalEnvelope, verifyEnvelope } from '../../protocol/runner/signature.js';
import type { Executor } from './executor.js';
import type { RunnerLog } from './log.js';
import type { Outbox } from './outbox.js';
import type { ReceiptFolder } from './receipt-folder.js';
import { refused } from './results.js';

const MAX_LOGGED_ID = 200;

/** Answers each dispatch, and runs it at most once. */
export class Dispatches {
  private readonly open = new Set<Promise<void>>();
  private readonly journal: Journal<ResultMessage>;

  constructor(
    private readonly secret: string,
    private readonly receipts: ReceiptFolder,
    private readonly executor: Executor,
    private readonly outbox: Outbox,
    private readonly log: RunnerLog,
  ) {
    this.journal = new Journal(receipts, {
      // The executor catches what a handler throws. After any other fault the receipt stays unsettled.
      failure: (error) => {
        throw error;
      },
    });
  }

  take(dispatch: DispatchMessage): void {
    const answered = this.answer(dispatch)
      .catch((err: unknown) => this.log.error({ err }, 'a dispatch could not be answered'))
      .finally(() => this.open.delete(answered));
    this.open.add(answered);
  }

  /** Starts nothing more, and resolves when what is running has ended. */
  async drain(): Promise<void> {
    this.executor.closed = true;
    while (this.open.size > 0) await Promise.all(this.open);
  }

  private async answer({ envelope: received, sig }: DispatchMessage): Promise<void> {
    if (!verifyEnvelope(received, sig, this.secret)) {
      return this.refuse(received.id, "the signature is wrong. Check the runner's FOYER_SIGNING_SECRET.");
    }
    // What was signed, rather than what was sent.
    const envelope = JSON.parse(canonicalEnvelope(received)) as Envelope;
    const { id, project, environment, capability, args } = envelope;
    const request = { project, environment, capability, args };
    const staleness = this.stalenessOf(envelope);
    const outcome = await (staleness
      ? this.journal.result(id, request)
      : this.journal.run(id, request, () => this.executor.execute(envelope)));
    if (staleness && outcome.status === 'result_unknown') return this.refuse(id, staleness);
    switch (outcome.status) {
      case 'settled':
        return outcome.source === 'joined' ? undefined : this.outbox.add(outcome.response);
      case 'receipt_storage_failed':
        this.log.error({ id, err: outcome.cause }, 'a receipt could not be stored');
        return outcome.response
          ? this.outbox.add(outcome.response)
          : this.refuse(id, 'the runner cannot keep receipts.');
      case 'request_conflict':
        return this.refuse(id, 'its id belongs to another call.');
      case 'agent_busy':
      case 'session_capacity':
        return this.refuse(id, 'the runner has no room for more receipts just now.');
      default:
        // Protocol 3 cannot say "unknown", and an error would invite a repeat. Silence leaves it unknown.
        return this.log.warn({ id, capability }, 'not run again: it was begun before, and its outcome is unknown');
    }
  }

  private stalenessOf({ issuedAt }: Envelope): string | undefined {
    const age = Date.now() - issuedAt;
    if (age > MAX_DISPATCH_AGE_MS || -age > MAX_DISPATCH_LEAD_MS) {
      return "the call is stale, or the runner's clock and Foyer's disagree.";
    }
    const mayBeForgotten = issuedAt <= this.receipts.horizon() + MAX_DISPATCH_LEAD_MS;
    return mayBeForgotten ? 'the call is older than receipts that were dropped, so a clock was set back.' : undefined;
  }

  /** A refusal without a receipt. It is kept back whenever Foyer could take it for the outcome of an earlier call. */
  private async refuse(id: string, reason: string): Promise<void> {
    this.log.warn({ id: cut(id, MAX_LOGGED_ID) }, `refused: ${reason}`);
    const { status } = await this.journal.result(id);
    const isHarmless = status === 'result_unknown' || (status === 'settled' && !this.outbox.has(id));
    if (isHarmless) this.outbox.sendOnce(refused(id, reason));
  }
}
