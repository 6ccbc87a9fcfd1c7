import { Injectable } from '@nestjs/common';
import type { AuditBlock } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import { ChainKeys } from './chain-keys.js';
import { ChainRows, COMMITMENT, PATIENCE_MS } from './chain-rows.js';

const STEP_BLOCKS = 20;
const STEP_ROWS = 1000;

export interface Owners {
  visitorIds: string[];
  subjectDigests: string[];
}

/** The two ways in which something may leave the log. Each leaves a proof that only the key can make. */
@Injectable()
export class Pruner {
  constructor(
    private readonly database: Database,
    private readonly rows: ChainRows,
    private readonly keys: ChainKeys,
  ) {}

  /** Deletes the blocks whose rows are all older than `cutOff`, and answers with the number of rows. */
  async expire(cutOff: number): Promise<number> {
    const { database, keys } = this;
    const blocks = database.table('audit_blocks');
    let rows = 0;
    for (let last = await this.lastExpiring(cutOff); last; last = await this.lastExpiring(cutOff)) {
      // The last one stays, for the next to link to.
      rows += await database.prisma.$executeRaw`
        WITH marked AS (UPDATE ${blocks} SET expiry = ${keys.expiryOf(last, cutOff)} WHERE number = ${last.number} RETURNING 1),
          dropped AS (DELETE FROM ${blocks} WHERE number < ${last.number} AND EXISTS (SELECT FROM marked))
        DELETE FROM ${database.table('audit_events')} WHERE seq <= ${last.lastSeq} AND EXISTS (SELECT FROM marked)`;
    }
    return rows;
  }

  /** Drops the personal fields of these people's rows, and answers with the number of rows. */
  async erase({ visitorIds, subjectDigests }: Owners): Promise<number> {
    const { prisma } = this.database;
    const events = this.database.table('audit_events');
    await this.rows.awaitInserts(PATIENCE_MS);
    let erased = 0;
    for (;;) {
      const found = await prisma.$queryRaw<{ seq: bigint; commitment: Uint8Array }[]>`
        SELECT seq, ${COMMITMENT} AS commitment FROM ${events}
        WHERE visitor_id = ANY(${visitorIds}) OR subject_digest = ANY(${subjectDigests}) LIMIT ${STEP_ROWS}`;
      const tombstones = found.map(({ commitment }) => this.keys.tombstoneOf(commitment).toString('hex'));
      erased += await prisma.$executeRaw`
        UPDATE ${events} AS events SET erased = decode(tombstone, 'hex'),
          salt = NULL, visitor_id = NULL, subject_digest = NULL, client_ip = NULL, content = NULL
        FROM unnest(${found.map(({ seq }) => seq)}::bigint[], ${tombstones}::text[]) AS found(seq, tombstone)
        WHERE events.seq = found.seq AND num_nonnulls(visitor_id, subject_digest) > 0`;
      if (found.length < STEP_ROWS) return erased;
    }
  }

  /** A block's time counts only under its MAC: otherwise back-dating one would have Foyer delete the evidence. */
  private async lastExpiring(cutOff: number): Promise<AuditBlock | undefined> {
    const oldest = await this.database.prisma.auditBlock.findMany({ orderBy: { number: 'asc' }, take: STEP_BLOCKS });
    return oldest.findLast(
      (block) => block.newest < cutOff && this.keys.isAuthentic(block) && this.keys.cutOffOf(block) === undefined,
    );
  }
}
