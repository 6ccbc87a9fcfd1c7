import { Injectable } from '@nestjs/common';
import type { Approval as ApprovalRow, Prisma } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import { isId } from '../../platform/ids.js';
import { Keyring } from '../../platform/keys/keyring.js';
import type { JsonObject } from '../../protocol/json.js';
import type { ApprovalEvent, ApprovalState } from '../../protocol/wire.js';
import type { Target } from '../catalogue.js';
import type { Bind } from '../grants/grant.js';

/** An approval whose turn has not renewed its hold for this long has nobody waiting for it. */
const HOLD_MS = 10_000;
const RENEW_AFTER_MS = 3000;
/** Long enough to tell a late answer that it is late. The audit log is the record. */
const KEPT_MS = 10 * 60_000;
export const MAX_LISTED = 200;

/** What is being approved. It is stored sealed. */
export interface Proposal {
  description: string;
  effect: string;
  /** With the bound ones in place. */
  args: JsonObject;
  /** Set when the grant is for signed-in users: the login must still give these values. */
  login?: { bind: Bind; values: JsonObject };
}

export interface Approval extends Target {
  id: string;
  turnId: string;
  agent: string;
  conversationId: string;
  visitorId: string;
  subjectDigest?: string;
  decider: ApprovalEvent['decider'];
  expiresAt: Date;
  proposal: Proposal;
}

export type StoredApproval = Approval & { createdAt: Date };

export interface Decision {
  state: ApprovalState;
  /** `visitor`, or the name of an admin token. */
  decidedBy?: string;
}

/** Approvals in Postgres, where one statement settles who was first. */
@Injectable()
export class ApprovalTable {
  private readonly table: Prisma.Sql;

  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
  ) {
    this.table = database.table('approvals');
  }

  async add({ proposal, ...fields }: Approval): Promise<void> {
    const sealed = this.keyring.seal(contextOf(fields), proposal);
    await this.rows.create({ data: { ...fields, sealed, heldUntil: fromNow(HOLD_MS) } });
  }

  async find(id: string): Promise<Approval | undefined> {
    const row = isId(id) && (await this.rows.findUnique({ where: { id } }));
    return row ? this.open(row) : undefined;
  }

  /** Oldest first. */
  async waitingForOperators(): Promise<StoredApproval[]> {
    const where = { decider: 'operator', ...undecided() };
    const rows = await this.rows.findMany({ where, orderBy: { id: 'asc' }, take: MAX_LISTED });
    return rows.map((row) => this.open(row));
  }

  async ofVisitors(ids: string[]): Promise<StoredApproval[]> {
    return (await this.rows.findMany({ where: { visitorId: { in: ids } } })).map((row) => this.open(row));
  }

  async erase(visitorIds: string[]): Promise<number> {
    return (await this.rows.deleteMany({ where: { visitorId: { in: visitorIds } } })).count;
  }

  /** True for the one call that decides it. */
  async decide(id: string, decision: Decision): Promise<boolean> {
    return (await this.rows.updateMany({ where: { id, ...undecided() }, data: decision })).count === 1;
  }

  /** False when somebody decided first. */
  async expire(id: string): Promise<boolean> {
    return (await this.rows.updateMany({ where: { id, state: 'pending' }, data: { state: 'expired' } })).count === 1;
  }

  /** Says that these are still waited for, and reads their states. One that has been erased is missing. */
  async hold(ids: string[]): Promise<Map<string, Decision>> {
    const rows = await this.database.prisma.$queryRaw<
      { id: string; state: ApprovalState; decided_by: string | null }[]
    >`
      WITH renewed AS (
        UPDATE ${this.table} SET held_until = ${fromNow(HOLD_MS)}
        WHERE id = ANY(${ids}) AND held_until < ${fromNow(HOLD_MS - RENEW_AFTER_MS)})
      SELECT id, state, decided_by FROM ${this.table} WHERE id = ANY(${ids})`;
    return new Map(rows.map(({ id, state, decided_by: by }) => [id, { state, decidedBy: by ?? undefined }]));
  }

  /** Deletes the old rows, and expires those whose replica has died. It answers with the latter. */
  async sweep(): Promise<Approval[]> {
    const where = { state: 'pending', heldUntil: { lt: new Date() } };
    const orphans = await this.rows.updateManyAndReturn({ where, data: { state: 'expired' } });
    await this.rows.deleteMany({ where: { heldUntil: { lt: fromNow(-KEPT_MS) } } });
    return orphans.map((row) => this.open(row));
  }

  private get rows(): Database['prisma']['approval'] {
    return this.database.prisma.approval;
  }

  private open({ sealed, ...row }: ApprovalRow): StoredApproval {
    const proposal = this.keyring.unseal(contextOf(row), sealed) as Proposal | undefined;
    if (!proposal) throw new Error(`approval ${row.id} has been tampered with`);
    return {
      ...row,
      subjectDigest: row.subjectDigest ?? undefined,
      decider: row.decider as Approval['decider'],
      proposal,
    };
  }
}

const fromNow = (ms: number): Date => new Date(Date.now() + ms);

function undecided(): Prisma.ApprovalWhereInput {
  return { state: 'pending', expiresAt: { gt: new Date() }, heldUntil: { gt: new Date() } };
}

function contextOf({ id, visitorId, turnId }: Pick<Approval, 'id' | 'visitorId' | 'turnId'>): string {
  return `approval:v1:${id}:${visitorId}:${turnId}`;
}
