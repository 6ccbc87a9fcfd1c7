import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Erasures } from '../../visitors/erasures.js';
import { type ConversationAddress, addressKey, type Lease, RETENTION_MS } from '../leases/ledger.js';
import type { TurnReader } from '../turn-request.js';
import type { Feed } from './feed.js';
import { LogStore } from './log-store.js';
import { type LogKeeper, TurnLog } from './turn-log.js';

/** A log that nobody is watching is written this long after it changed. Every stream shares the one Redis. */
const SAVE_AFTER_MS = 1800;
const TICK_MS = 200;
/** An ended log stays this long after Redis has it, in case a failover loses the last writes. */
const LINGER_MS = 10_000;
/** Of the ended logs that this process holds. Past it the oldest go early. */
const MAX_KEPT_SIZE = 64 * 1024 * 1024;

/** The logs that this replica writes. */
@Injectable()
export class TurnLogs implements LogKeeper, OnModuleDestroy {
  private readonly running = new Map<string, TurnLog>();
  private readonly kept = new LRUCache<string, TurnLog>({
    maxSize: MAX_KEPT_SIZE,
    sizeCalculation: ({ feed }) => 1024 + feed.bytes + (feed.ending?.type === 'done' ? feed.ending.content.length : 0),
    ttl: RETENTION_MS,
    ttlAutopurge: true,
    dispose: (log) => this.forget(log),
  });
  private readonly latest = new Map<string, TurnLog>();
  /** Oldest first, with the time at which each is due. */
  private readonly unsaved = new Map<TurnLog, number>();
  private readonly complete = new WeakSet<TurnLog>();
  private readonly timer = setInterval(() => this.saveDue(Date.now()), TICK_MS).unref();

  constructor(
    @Inject(LogStore) readonly store: LogStore | null,
    private readonly erasures: Erasures,
  ) {
    erasures.onChange(() => this.dropErased());
    store?.redis.channels.listen(store.watchChannel, { onMessage: (turnId) => this.running.get(turnId)?.watch() });
  }

  /** Before admission, so that a repeat of the request finds the log however soon it comes. */
  open(lease: Lease, sender?: TurnReader): TurnLog {
    const log = new TurnLog(lease, this, sender);
    this.running.set(lease.turnId, log);
    return log;
  }

  /** After admission. An adopter's log lacks the earlier events, so its readers go through Redis. */
  publish(log: TurnLog): void {
    this.latest.set(addressKey(log.lease), log);
  }

  /** For a turn that was not admitted. */
  discard(log: TurnLog, sender: TurnReader): void {
    log.feed.detach(sender);
    log.feed.dismiss();
    this.running.delete(log.lease.turnId);
  }

  feedOf(turnId: string): Feed | undefined {
    const log = this.running.get(turnId) ?? this.kept.get(turnId);
    return log?.lease.epoch === 1 ? log.feed : undefined;
  }

  latestTurnOf(conversation: ConversationAddress): string | undefined {
    const log = this.latest.get(addressKey(conversation));
    // Once Redis has a log's end, it also knows whether another turn has followed.
    return log && !this.complete.has(log) ? log.lease.turnId : undefined;
  }

  /** Redis has been away, and may have come back without some of its data. */
  saveAllAgain(): void {
    for (const log of this.latest.values()) log.saveAgain();
    this.saveDue(Infinity);
  }

  saveLater(log: TurnLog): void {
    if (this.store && !this.unsaved.has(log)) this.unsaved.set(log, Date.now() + SAVE_AFTER_MS);
  }

  onSaved(log: TurnLog): void {
    this.complete.add(log);
    this.unsaved.delete(log);
    if (this.kept.peek(log.lease.turnId) === log) this.keep(log);
  }

  onClosed(log: TurnLog): void {
    this.running.delete(log.lease.turnId);
    if (log.feed.ending && !this.erasures.coversTurn(log.lease)) this.keep(log);
    else this.forget(log);
  }

  async onModuleDestroy(): Promise<void> {
    clearInterval(this.timer);
    await Promise.all([...this.unsaved.keys()].map((log) => log.save()));
  }

  private keep(log: TurnLog): void {
    this.kept.set(log.lease.turnId, log, { ttl: this.complete.has(log) ? LINGER_MS : RETENTION_MS });
  }

  private dropErased(): void {
    for (const { lease } of this.kept.values()) if (this.erasures.coversTurn(lease)) this.kept.delete(lease.turnId);
  }

  private saveDue(now: number): void {
    if (!this.store?.redis.connected) return;
    for (const [log, dueAt] of this.unsaved) {
      if (dueAt > now) return;
      this.unsaved.delete(log);
      void log.save();
    }
  }

  private forget(log: TurnLog): void {
    this.unsaved.delete(log);
    if (this.latest.get(addressKey(log.lease)) === log) this.latest.delete(addressKey(log.lease));
  }
}
