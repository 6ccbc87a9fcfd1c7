import type { Answer, Round, RoundListener, RoundOutcome } from '../gateway/gateway.js';
import type { Caller } from '../gateway/caller.js';
import type { Visibility } from '../platform/config/settings.js';
import { ADMISSION_ERRORS, FoyerError } from '../protocol/errors.js';
import type { ProgressEvent, Usage } from '../protocol/wire.js';
import type { Effort } from './cost.js';
import type { Lease } from './leases/ledger.js';
import type { Metronome } from './metronome.js';
import { Narration } from './narration.js';
import { Pacer } from './pacer.js';
import type { TurnLog } from './resume/turn-log.js';
import type { ChainOutcome } from './rounds/round-chain.js';
import { startOf, toEnding, type TurnReader } from './turn-request.js';

/** An aborted run gets this long to confirm it, when the turn cannot wait for ever. */
const ABORT_GRACE_MS = 4000;

export interface TurnSetup {
  lease: Lease;
  caller: Caller;
  reader: TurnReader;
  /** Of a resumable turn. It is also the reader. */
  log?: TurnLog;
  metronome: Metronome;
  visibility: Visibility;
}

export interface TurnOutcome extends RoundOutcome {
  /** Also for a turn that was stopped too late to save its tokens. */
  usage?: Usage;
  /** Nothing ran, for certain, so the same request may be made again. */
  refused?: boolean;
}

/** One visitor message: `start`, the agent's progress, and exactly one ending. */
export class Turn implements RoundListener {
  phase: 'admitting' | 'running' | 'ending' = 'admitting';
  /** Set when the run is no longer this replica's to end. */
  gone?: 'lost' | 'handed over';
  stopped?: FoyerError;
  readonly pacer: Pacer;
  readonly effort: Effort = { characters: 0, unreportedRounds: 0 };
  private readonly narration: Narration;
  private round?: Round;
  private timer?: NodeJS.Timeout;
  private deadline = 0;
  private streaming = false;
  private progressed = false;
  private interrupted = false;
  private ended = false;

  constructor(readonly setup: TurnSetup) {
    this.pacer = new Pacer(setup.reader, setup.metronome);
    this.narration = new Narration(this.pacer, setup.visibility);
  }

  get turnId(): string {
    return this.setup.lease.turnId;
  }

  /** Runs until the upstream has finished. The reader does not hear of it before `end`. Never rejects. */
  async run(startRound: () => Round, timeoutMs: number): Promise<TurnOutcome> {
    this.phase = 'running';
    this.deadline = Date.now();
    this.allowMore(timeoutMs);
    this.round = this.pacer.source = startRound();
    if (this.stopped) this.round.abort();
    this.setup.reader.onHangUp(() => this.stop(new FoyerError('cancelled')));
    const { result, mayBeRunning, unsent, acted, usage, unreportedRounds }: ChainOutcome = await this.round.outcome;
    this.effort.unreportedRounds = unreportedRounds ?? 0;
    this.phase = 'ending';
    this.round = this.pacer.source = undefined;
    clearTimeout(this.timer);

    // To stop an answer is not to have been refused one.
    if (this.stopped?.code === 'cancelled' && !this.streaming) this.opened();
    const told = (failure: FoyerError): FoyerError => (acted ? afterAction(failure) : failure);
    if (result instanceof FoyerError)
      return { result: told(this.stopped ?? result), usage, mayBeRunning, refused: this.wasRefused(result, unsent) };
    // An aborted run may end as if it had succeeded, with stock text for an answer.
    return {
      result: this.stopped ? told(this.stopped) : this.narration.conclude(result),
      usage: result.usage,
      mayBeRunning,
    };
  }

  /** Puts the deadline back, unless the turn is being ended already. */
  allowMore(ms: number): void {
    if (this.interrupted) return;
    this.deadline += ms;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.interrupt(new FoyerError('timeout')), this.deadline - Date.now());
  }

  flush(): void {
    this.pacer.flush();
  }

  end(result: Answer | FoyerError): void {
    if (this.ended) return;
    this.ended = true;
    if (result instanceof FoyerError && !this.streaming) this.setup.reader.refuse(result);
    else this.pacer.end(toEnding(result));
  }

  /** Aborts the run. The turn lasts until the run has ended, so that no message is sent into it. */
  stop(reason: FoyerError): boolean {
    if (this.stopped || this.phase === 'ending') return false;
    this.stopped = reason;
    this.round?.abort();
    return true;
  }

  /** Like `stop`, but the readers are not kept waiting for a run that will not obey. */
  cancel(): boolean {
    const reason = new FoyerError('cancelled');
    if (!this.stop(reason)) return false;
    setTimeout(() => this.phase === 'running' && this.endEarly(reason), ABORT_GRACE_MS).unref();
    return true;
  }

  /** Aborts the run, and ends soon whether or not it obeys. */
  interrupt(reason: FoyerError): void {
    if (this.interrupted || this.phase === 'ending') return;
    this.interrupted = true;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.round?.detach(), ABORT_GRACE_MS);
    this.stop(reason);
  }

  /** Stops listening without aborting: the run is another replica's from here on. */
  surrender(how: 'lost' | 'handed over'): void {
    if (this.phase !== 'running') return;
    this.gone = how;
    this.stopped ??= new FoyerError('unavailable');
    this.round?.detach();
  }

  opened({ runId, agent }: { runId?: string; agent?: string } = {}): void {
    const start = startOf(this.setup.lease);
    this.streaming = true;
    this.pacer.push({ ...start, runId, agent: agent ?? start.agent });
  }

  identified(runId: string): void {
    this.setup.log?.noteRun(runId);
  }

  progress(event: ProgressEvent): void {
    if ('text' in event) this.effort.characters += event.text.length;
    if (this.stopped) return;
    this.progressed = true;
    this.narration.add(event);
  }

  private endEarly(reason: FoyerError): void {
    if (!this.streaming) this.opened();
    this.flush();
    void this.setup.log?.conclude(toEnding(reason), false);
    this.end(reason);
  }

  private wasRefused({ code, status }: FoyerError, unsent = false): boolean {
    if (this.stopped || this.progressed || this.setup.lease.epoch > 1) return false;
    return unsent || ADMISSION_ERRORS.includes(code) || (!this.streaming && status < 499);
  }
}

/** Most failures say "try again", and the widget hands a refused message back. Neither is safe after a change. */
function afterAction(failure: FoyerError): FoyerError {
  const invitesNoRepeat = failure.code === 'cancelled' || failure.status === 401;
  return invitesNoRepeat ? failure : new FoyerError('action_unreported', { cause: failure });
}
