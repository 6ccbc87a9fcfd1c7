import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { Outbox } from '../audit/outbox.js';
import { longestTurnMs, Settings } from '../platform/config/settings.js';
import { Database } from '../platform/database/database.js';
import { Repeater } from '../platform/repeater.js';
import { Logger } from '../platform/telemetry/logger.js';
import { TurnMeter } from './turn-meter.js';

const INTERVAL_MS = 60_000;
/** Beyond the turn deadline: time to abort, to sweep, and for the ending to land. */
const MARGIN_MS = 5 * 60_000;

/**
 * Gives an ending to the turns that no lease accounts for: those of a process that was killed while it had no
 * Redis, or whose leases Redis lost.
 */
@Injectable()
export class UnendedTurns implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly rounds = new Repeater(INTERVAL_MS, () =>
    this.close().catch((err: unknown) => this.logger.debug({ err }, 'could not look for unended turns')),
  );
  private readonly overdueMs: number;
  private checkedUntil = 0;

  constructor(
    private readonly database: Database,
    @Inject(Outbox) private readonly outbox: Outbox | null,
    private readonly meter: TurnMeter,
    private readonly logger: Logger,
    settings: Settings,
  ) {
    this.overdueMs = longestTurnMs(settings.chat) + MARGIN_MS;
  }

  async onApplicationBootstrap(): Promise<void> {
    // However long the service was down, what it left unchecked lies just before the last row it wrote.
    const { _max: last } = await this.database.prisma.auditEvent.aggregate({ _max: { at: true } });
    this.checkedUntil = (last.at?.getTime() ?? Date.now()) - 2 * this.overdueMs;
    this.rounds.start();
    void this.rounds.now();
  }

  onModuleDestroy(): void {
    void this.rounds.stop();
  }

  private async close(): Promise<void> {
    // An ending that still waits in the outbox is not missing.
    const until = ((await this.outbox?.deliveredUntil()) ?? Date.now()) - this.overdueMs;
    const events = this.database.table('audit_events');
    const closed = await this.database.prisma.$executeRaw`
      INSERT INTO ${events} (id, at, type, agent, conversation_id, turn_id, details, visitor_id, subject_digest)
      SELECT turn_id || '.ended', now(), 'turn.ended', agent, conversation_id, turn_id, '{"outcome": "lost"}', visitor_id, subject_digest
      FROM ${events} AS started
      WHERE type = 'turn.started'
        AND at >= to_timestamp(${this.checkedUntil / 1000}) AND at < to_timestamp(${until / 1000})
        AND NOT EXISTS (SELECT FROM ${events} WHERE id = started.turn_id || '.ended')
      ON CONFLICT (id) DO NOTHING`;
    this.checkedUntil = Math.max(this.checkedUntil, until);
    this.meter.lost(closed);
    if (closed > 0) this.logger.warn({ turns: closed }, 'recorded turns whose ending was lost');
  }
}
