import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { AuditBlock } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import { Repeater } from '../../platform/repeater.js';
import { Logger } from '../../platform/telemetry/logger.js';
import { StoreStatus } from '../../platform/telemetry/store-status.js';
import { ChainKeys, headOf } from './chain-keys.js';
import { ChainRows, type Digests, PATIENCE_MS } from './chain-rows.js';

const INTERVAL_MS = 5000;
export const BLOCK_ROWS = 1000;

/**
 * Adds committed rows to the chain, a block at a time, and rewrites none of them. A block's number is its primary key,
 * so of two replicas that seal at once, one wins and the other carries on from there.
 */
@Injectable()
export class Sealer implements OnApplicationBootstrap {
  private readonly rounds = new Repeater(INTERVAL_MS, () => this.sealNews());
  private readonly status: StoreStatus;
  private lastSeen: AuditBlock | null = null;

  constructor(
    private readonly database: Database,
    private readonly rows: ChainRows,
    private readonly keys: ChainKeys,
    private readonly logger: Logger,
  ) {
    this.status = new StoreStatus('Audit sealing', logger);
  }

  onApplicationBootstrap(): void {
    this.rounds.start();
  }

  /** Seals what has landed since the last round, and stops. Never rejects. */
  async finish(): Promise<void> {
    await this.rounds.stop();
    await this.rounds.now();
  }

  /** Seals every row that had been committed when it was called. */
  async seal(): Promise<void> {
    // Beside a round that is under way, every block would be hashed twice.
    await this.rounds.now();
    await this.sealCommitted(PATIENCE_MS);
  }

  private async sealCommitted(patienceMs: number): Promise<void> {
    const target = await this.rows.lastSeq();
    await this.rows.awaitInserts(patienceMs);
    for (let last = await this.lastBlock(); (last?.lastSeq ?? 0n) < target;) {
      const found = await this.rows.digests(last?.lastSeq ?? 0n, target, BLOCK_ROWS);
      if (!found) return;
      const block = this.blockAfter(last, found);
      const { count } = await this.database.prisma.auditBlock.createMany({ data: block, skipDuplicates: true });
      last = count > 0 ? (this.lastSeen = block) : await this.lastBlock();
    }
  }

  private async sealNews(): Promise<void> {
    try {
      if ((await this.rows.lastSeq()) !== (this.lastSeen?.lastSeq ?? 0n)) await this.sealCommitted(0);
      this.status.answered();
    } catch (error) {
      this.status.failed(error);
    }
  }

  private async lastBlock(): Promise<AuditBlock | null> {
    const seen = this.lastSeen;
    const last = await this.database.prisma.auditBlock.findFirst({ orderBy: { number: 'desc' } });
    if (seen && (last?.number ?? 0n) <= seen.number && last?.mac !== seen.mac)
      this.logger.error({ head: headOf(seen) }, 'the audit chain has lost its end');
    return (this.lastSeen = last);
  }

  private blockAfter(last: AuditBlock | null, { digests, lastSeq, newest }: Digests): AuditBlock {
    // Retention goes by this time, so neither a back-dated row nor an edited block may lower it.
    const before = last && (this.keys.isAuthentic(last) ? Number(last.newest) : Date.now());
    const block = {
      number: (last?.number ?? 0n) + 1n,
      afterSeq: last?.lastSeq ?? 0n,
      lastSeq,
      newest: BigInt(Math.max(before ?? 0, Math.min(Math.round(newest), Date.now()))),
      previous: last?.mac ?? '',
      tags: this.keys.tagsOf(digests),
    };
    return { ...block, mac: this.keys.macOf(block), expiry: null };
  }
}
