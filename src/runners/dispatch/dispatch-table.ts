import { Injectable } from '@nestjs/common';
import { Prisma } from '../../generated/prisma/client.js';
import { Settings } from '../../platform/config/settings.js';
import { Database } from '../../platform/database/database.js';
import { Keyring } from '../../platform/keys/keyring.js';
import { fieldsOf } from '../../protocol/json.js';
import { RECEIPT_VERSION } from '../../protocol/receipts.js';
import { interval, isBeating } from '../liveness.js';
import { type AuditedChange, withAuditRow } from './dispatch-audit.js';
import type { DispatchRequest, Ending } from './dispatch.js';
import type { Route } from './routes.js';

/** Beyond the time-out: for the replicas that wait to write the ending themselves. */
const OVERDUE_MARGIN_MS = 3000;
const SWEEP_ROWS = 200;
/** Erasure and retention blank a receipt's arguments. From then on it keeps no outcome but its status. */
const EMPTIED = { message: 'Only its status is left: the rest was erased, or has expired. It is not run again.' };

export interface Claim {
  request: DispatchRequest;
  effect: string;
  route: Route;
}

export interface StoredDispatch {
  version: number;
  fingerprint: string;
  claimedAt: number;
  ending?: Ending;
  /** Whether some replica may still be waiting for it. */
  live: boolean;
}

type Row = Omit<StoredDispatch, 'ending'> & { status: Ending['status'] | null; sealedOutcome: string | null };

const contextOf = (part: 'args' | 'outcome', id: string): string => `foyer:dispatch-${part}:v1:${id}`;

/** The receipts. Every change of status comes with its audit row. */
@Injectable()
export class DispatchTable {
  /** SQL that is true of a running dispatch for which nobody waits any more. */
  readonly abandoned: Prisma.Sql;
  private readonly table: Prisma.Sql;

  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
    private readonly settings: Settings,
  ) {
    this.table = database.table('dispatches');
    this.abandoned = Prisma.sql`
      (status IS NULL AND (overdue_at < now() OR (replica IS NOT NULL AND NOT ${isBeating(database, 'replica')})))`;
  }

  /** False when the id is taken, or the visitor has an equal change that is not settled. */
  async claim({ request, effect, route }: Claim, fingerprint: string): Promise<boolean> {
    const { id, project, environment, capability, args, asker } = request;
    const guarded = effect !== 'read' && asker.visitorId !== undefined;
    const columns = {
      id,
      version: RECEIPT_VERSION,
      fingerprint,
      project,
      environment,
      capability,
      effect,
      sealed_args: this.keyring.seal(contextOf('args', id), args),
      unsettled_key: guarded ? this.keyring.digest([asker.visitorId, fingerprint]) : null,
      runner_id: route.runnerId,
      replica: route.replica,
      overdue_at: Prisma.sql`now() + ${interval(this.settings.runners.timeoutMs + OVERDUE_MARGIN_MS)}`,
      actor: asker.actor,
      visitor_id: asker.visitorId,
      subject_digest: asker.subjectDigest,
      agent: asker.agent,
      conversation_id: asker.conversationId,
      turn_id: asker.turnId,
      approval_id: asker.approvalId,
      approved_by: asker.approvedBy,
    };
    const insert = Prisma.sql`
      INSERT INTO ${this.table} (${Prisma.raw(Object.keys(columns).join())})
      VALUES (${Prisma.join(Object.values(columns).map((value) => value ?? null))}) ON CONFLICT DO NOTHING RETURNING *`;
    return (await withAuditRow(this.database, insert)) !== undefined;
  }

  /** False when it is no longer running. */
  async assign(id: string, route: Route | undefined): Promise<boolean> {
    const data = { runnerId: route?.runnerId ?? null, replica: route?.replica ?? null };
    return (await this.database.prisma.dispatch.updateMany({ where: { id, status: null }, data })).count > 0;
  }

  /** Gives back the id of a dispatch that was never sent. */
  async release(id: string): Promise<void> {
    const deletion = Prisma.sql`
      DELETE FROM ${this.table} WHERE id = ${id} AND coalesce(status, 'unknown') = 'unknown' RETURNING *, status AS was`;
    await withAuditRow(this.database, deletion, 'not_sent');
  }

  /** Ends a running dispatch or settles an unknown one, if `condition` holds. `ok` and `error` are final. */
  end(id: string, ending: Ending, condition: Prisma.Sql, operator?: string): Promise<AuditedChange | undefined> {
    const { status } = ending;
    const update = Prisma.sql`
      UPDATE ${this.table} AS dispatch
      SET status = ${status}, ended_at = now(),
        sealed_outcome = CASE WHEN sealed_args <> '' THEN ${this.keyring.seal(contextOf('outcome', id), ending)} END,
        unsettled_key = CASE WHEN ${status === 'unknown'} THEN unsettled_key END
      FROM (
        SELECT id AS found, status AS was FROM ${this.table}
        WHERE id = ${id} AND (status IS NULL OR (status = 'unknown' AND ${status !== 'unknown'})) AND ${condition}
        FOR UPDATE) AS before
      WHERE id = found RETURNING dispatch.*, was`;
    return withAuditRow(this.database, update, status, operator);
  }

  async read(id: string): Promise<StoredDispatch | undefined> {
    const [row] = await this.database.rows<Row>(Prisma.sql`
      SELECT version, fingerprint, status, sealed_outcome AS "sealedOutcome", NOT ${this.abandoned} AS live,
        (extract(epoch FROM created_at) * 1000)::float8 AS "claimedAt"
      FROM ${this.table} WHERE id = ${id}`);
    if (!row) return undefined;
    const { status, sealedOutcome, ...receipt } = row;
    if (!status) return receipt;
    if (!sealedOutcome) return { ...receipt, ending: { status, error: EMPTIED } };
    return { ...receipt, ending: { ...fieldsOf(this.open('outcome', id, sealedOutcome)), status } };
  }

  async someAbandoned(): Promise<string[]> {
    const rows = await this.database.prisma.$queryRaw<{ id: string }[]>`
      SELECT id FROM ${this.table} WHERE ${this.abandoned} LIMIT ${SWEEP_ROWS}`;
    return rows.map(({ id }) => id);
  }

  open(part: 'args' | 'outcome', id: string, sealed: string | null): unknown {
    return sealed ? this.keyring.unseal(contextOf(part, id), sealed) : undefined;
  }
}
