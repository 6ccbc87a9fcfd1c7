import { Injectable } from '@nestjs/common';
import pRetry from 'p-retry';
import { Prisma } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import type { RowName } from '../../protocol/audit.js';
import { FoyerError } from '../../protocol/errors.js';
import { fieldsOf } from '../../protocol/json.js';

const { sql } = Prisma;

/** How long an operator's request waits for audit rows that are being inserted. */
export const PATIENCE_MS = 15_000;
const LOCK_TIMEOUT_MS = 500;
const isLockTimeout = (error: unknown): boolean => fieldsOf(error).code === '55P03';

// `record_send` is Postgres's binary wire format: unambiguous, the same in every version, and free of settings such as
// the time zone. Functions are named with their schema, so that nobody can put their own in front.
export const COMMITMENT = sql`
  pg_catalog.sha256(pg_catalog.record_send(ROW(salt, visitor_id, subject_digest, client_ip, content)))`;

const DIGEST = sql`
  pg_catalog.substr(pg_catalog.sha256(pg_catalog.record_send(ROW(
    id, at, type, actor, agent, conversation_id, turn_id, details,
    CASE WHEN erased IS NULL OR pg_catalog.num_nonnulls(salt, visitor_id, subject_digest, client_ip, content) > 0
      THEN ${COMMITMENT} ELSE pg_catalog.substr(erased, 1, 32) END))), 1, 16)`;

export interface Digests {
  /** In the order of `seq`. */
  digests: Uint8Array;
  lastSeq: bigint;
  newest: number;
}

export interface ChainRow {
  seq: number;
  /** In hex, as is the next. */
  digest: string;
  tombstone: string | null;
}

/** The audit rows as the chain sees them. Postgres hashes them, so only 16 bytes of each travel. */
@Injectable()
export class ChainRows {
  private readonly table: Prisma.Sql;

  constructor(private readonly database: Database) {
    this.table = database.table('audit_events');
  }

  async lastSeq(): Promise<bigint> {
    const [{ seq }] = await this.database.prisma.$queryRaw<[{ seq: bigint }]>`
      SELECT coalesce(max(seq), 0) AS seq FROM ${this.table}`;
    return seq;
  }

  /** Waits for the inserts that are under way. New ones queue behind it, so it keeps standing back to let them by. */
  async awaitInserts(patienceMs: number): Promise<void> {
    const lock = sql`
      SELECT set_config('lock_timeout', ${LOCK_TIMEOUT_MS}, true), pg_advisory_xact_lock(${this.table.sql}::regclass::oid::bigint)`;
    await pRetry(() => this.database.rows(lock), {
      retries: Infinity,
      maxRetryTime: patienceMs,
      minTimeout: LOCK_TIMEOUT_MS,
      factor: 1,
      shouldRetry: ({ error }) => isLockTimeout(error),
    }).catch((cause: unknown) => {
      if (!isLockTimeout(cause)) throw cause;
      const message = 'An insert into the audit log has not been committed in time. Please try again.';
      throw new FoyerError('unavailable', { message, cause });
    });
  }

  async digests(afterSeq: bigint, lastSeq: bigint, limit: number): Promise<Digests | undefined> {
    const [found] = await this.database.prisma.$queryRaw<Digests[]>`
      SELECT pg_catalog.string_agg(${DIGEST}, ''::bytea) AS digests, max(seq) AS "lastSeq",
        (extract(epoch FROM max(at)) * 1000)::float8 AS newest
      FROM ${this.range(afterSeq, lastSeq, limit)} HAVING count(*) > 0`;
    return found;
  }

  async each(afterSeq: bigint, lastSeq: bigint, limit: number): Promise<ChainRow[]> {
    const [{ rows }] = await this.database.prisma.$queryRaw<[{ rows: string | null }]>`
      SELECT pg_catalog.json_agg(hashed)::text AS rows FROM (
        SELECT seq, pg_catalog.encode(${DIGEST}, 'hex') AS digest, pg_catalog.encode(erased, 'hex') AS tombstone
        FROM ${this.range(afterSeq, lastSeq, limit)}) AS hashed`;
    return JSON.parse(rows ?? '[]') as ChainRow[];
  }

  /** The first row from `seq` on, and the last one before it. */
  async around(seq: number): Promise<{ row?: RowName; after?: RowName }> {
    const nearest = async (side: Prisma.BigIntFilter, order: Prisma.SortOrder): Promise<RowName | undefined> => {
      const query = { where: { seq: side }, orderBy: { seq: order }, select: { id: true, seq: true } } as const;
      const row = await this.database.prisma.auditEvent.findFirst(query);
      return row ? { id: row.id, seq: Number(row.seq) } : undefined;
    };
    return { row: await nearest({ gte: seq }, 'asc'), after: await nearest({ lt: seq }, 'desc') };
  }

  private range(afterSeq: bigint, lastSeq: bigint, limit: number): Prisma.Sql {
    return sql`(SELECT * FROM ${this.table} WHERE seq > ${afterSeq} AND seq <= ${lastSeq} ORDER BY seq LIMIT ${limit}) AS rows`;
  }
}
