import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../gateway/caller.js';
import type { Conversation, Round } from '../gateway/gateway.js';
import { IdentitySessions } from '../identity/identity-sessions.js';
import { longestTurnMs, Settings } from '../platform/config/settings.js';
import type { Trace } from '../platform/http/request.js';
import { logFailure } from '../platform/telemetry/log-failure.js';
import { Logger } from '../platform/telemetry/logger.js';
import { FoyerError } from '../protocol/errors.js';
import { Erasures } from '../visitors/erasures.js';
import { Revocations } from '../visitors/revocations.js';
import { Admissions } from './admissions.js';
import { type ConversationAddress, type Lease, markOf, type TurnAddress } from './leases/ledger.js';
import { Metronome } from './metronome.js';
import type { TurnLog } from './resume/turn-log.js';
import { TurnLogs } from './resume/turn-logs.js';
import { Rounds } from './rounds/rounds.js';
import { Turn, type TurnOutcome } from './turn.js';
import { TurnMeter } from './turn-meter.js';
import { toEnding, type TurnReader, type TurnRequest } from './turn-request.js';

const DRAIN_POLL_MS = 25;
/** An adopter gets this long to find an answer, even when the turn's own time is up. */
const MIN_ADOPTION_MS = 10_000;

/** The turns that this replica is running. */
@Injectable()
export class Turns {
  private readonly running = new Map<string, Turn>();
  private readonly metronome = new Metronome();
  private closed = false;

  constructor(
    private readonly admissions: Admissions,
    private readonly rounds: Rounds,
    private readonly logs: TurnLogs,
    private readonly revocations: Revocations,
    private readonly erasures: Erasures,
    private readonly identitySessions: IdentitySessions,
    private readonly meter: TurnMeter,
    private readonly logger: Logger,
    private readonly settings: Settings,
  ) {
    for (const list of [revocations, erasures])
      list.onChange(() => this.running.forEach((turn) => this.interruptIfRevoked(turn)));
    meter.watch(this.running);
  }

  /**
   * Resolves once the turn is admitted; from then on the reader hears of everything. When the request repeats an
   * earlier one, it starts nothing and answers with that turn.
   */
  async start(request: TurnRequest, reader: TurnReader): Promise<TurnAddress | undefined> {
    if (this.closed) throw new FoyerError('unavailable');
    const { conversation, input, trace } = request;
    const lease = this.admissions.leaseFor(request);
    const log = lease.resumable && this.logs.open(lease, reader);
    // A stop or a revocation can overtake the admission's answer, so the turn is known from before it.
    const turn = this.register(lease, conversation.caller, log ?? reader, log);
    let admitted = false;
    try {
      const { repeatOf, mayBeBusy } = await this.admissions.admit(lease, request);
      if (repeatOf) return repeatOf;
      admitted = true;
      trace.turnId = lease.turnId;
      if (log) this.logs.publish(log);
      const mayBeRepeat = mayBeBusy && lease.resumable?.key !== undefined;
      const round = { conversation, input, mayBeBusy, mark: log && markOf(lease), mayBeRepeat };
      void this.run(turn, () => this.rounds.start(round, turn, request.toolbox), trace);
      // With no other turn to share a beat with, the stream may as well open while the agent thinks.
      if (this.running.size === 1) setImmediate(() => turn.flush());
      return undefined;
    } finally {
      if (!admitted) this.running.delete(lease.turnId);
      if (!admitted && log) this.logs.discard(log, reader);
    }
  }

  /** Runs another replica's resumable turn to its end. */
  adopt(lease: Lease, { caller }: Conversation, rejoin: () => Round): void {
    const log = this.logs.open(lease);
    void this.run(this.register(lease, caller, log, log), rejoin, { id: lease.turnId, turnId: lease.turnId });
  }

  runningIn({ visitorId, agent, conversationId }: ConversationAddress): string | undefined {
    for (const { phase, setup } of this.running.values()) {
      const { lease } = setup;
      const matches = lease.visitorId === visitorId && lease.conversationId === conversationId && lease.agent === agent;
      if (matches && phase === 'running') return lease.turnId;
    }
    return undefined;
  }

  /** `undefined` when the turn is not here. */
  stop(turnId: string): { lease: Lease; stopped: boolean } | undefined {
    const turn = this.running.get(turnId);
    return turn && { lease: turn.setup.lease, stopped: turn.cancel() };
  }

  surrender(turnId: string): void {
    this.running.get(turnId)?.surrender('lost');
  }

  /** Lets the turns finish until `deadline`, then hands over or interrupts the rest. Afterwards none starts. */
  async drain(deadline: number, canHandOver: (lease: Lease) => boolean): Promise<void> {
    while (this.running.size > 0 && Date.now() < deadline) await sleep(DRAIN_POLL_MS);
    this.closed = true;
    if (this.running.size > 0) this.logger.warn({ turns: this.running.size }, 'some turns outlasted the drain');
    while (this.running.size > 0) {
      for (const turn of this.running.values()) {
        if (turn.setup.log && turn.phase === 'running' && !turn.stopped && canHandOver(turn.setup.lease))
          turn.surrender('handed over');
        else turn.interrupt(new FoyerError('unavailable'));
      }
      await sleep(DRAIN_POLL_MS);
    }
  }

  private register(lease: Lease, caller: Caller, reader: TurnReader, log: TurnLog | undefined): Turn {
    const turn = new Turn({
      lease,
      caller,
      reader,
      log,
      metronome: this.metronome,
      visibility: this.settings.chat.visibility,
    });
    this.running.set(lease.turnId, turn);
    this.interruptIfRevoked(turn);
    return turn;
  }

  private interruptIfRevoked(turn: Turn): void {
    const { visitorId, identity } = turn.setup.caller;
    if (this.revocations.covers(identity)) turn.interrupt(new FoyerError('LINK_REVOKED'));
    if (this.erasures.covers(visitorId, identity)) turn.interrupt(new FoyerError('cancelled'));
  }

  private async run(turn: Turn, startRound: () => Round, trace: Pick<Trace, 'id' | 'turnId' | 'code'>): Promise<void> {
    const { lease, caller } = turn.setup;
    const outcome = await turn.run(startRound, this.timeLeftFor(lease));
    const { result } = outcome;
    if (result instanceof FoyerError && !turn.gone) {
      logFailure(this.logger, result, trace);
      void this.identitySessions.noteFailure(caller, result);
    }
    // The widget sends its next message the moment the stream closes, so the books are closed first.
    await (turn.gone ? this.letGo(turn) : this.closeBooks(turn, outcome));
    turn.end(result);
    this.meter.spoke(lease, turn.pacer.spokeAt);
    this.running.delete(lease.turnId);
  }

  private timeLeftFor({ epoch, startedAt, mayCall }: Lease): number {
    const { chat } = this.settings;
    if (epoch === 1) return chat.turnTimeoutMs;
    return Math.max(startedAt + (mayCall ? longestTurnMs(chat) : chat.turnTimeoutMs) - Date.now(), MIN_ADOPTION_MS);
  }

  /** The log's ending and the release share a round trip, in this order: a log with no lease would never end. */
  private closeBooks(turn: Turn, { result, usage, mayBeRunning, refused = false }: TurnOutcome): Promise<unknown> {
    const { lease, log } = turn.setup;
    const { effort } = turn;
    const ending =
      result instanceof FoyerError
        ? { outcome: result.code, usage, effort }
        : { outcome: 'done' as const, effort, ...result };
    if (!log) return this.admissions.settle(lease, { ending, mayBeRunning, refused });
    turn.flush();
    return Promise.all([
      log.conclude(toEnding(result), refused),
      this.admissions.settle(lease, { ending, mayBeRunning, refused }),
    ]);
  }

  /** The ending is another replica's to write. A lease that is handed over stays in Redis for it to find. */
  private async letGo(turn: Turn): Promise<void> {
    const { lease, log } = turn.setup;
    turn.flush();
    await (turn.gone === 'lost' ? this.admissions.settle(lease, { mayBeRunning: false }) : log?.save());
  }
}
