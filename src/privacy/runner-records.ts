import { Injectable } from '@nestjs/common';
import { Prisma } from '../generated/prisma/client.js';
import { Database } from '../platform/database/database.js';
import { isoTime } from '../platform/database/iso-time.js';
import type { JsonObject } from '../protocol/json.js';
import type { Gap, PersonRecord } from '../protocol/privacy.js';
import { ApprovalTable } from '../runners/approvals/approval-table.js';
import { DispatchTable } from '../runners/dispatch/dispatch-table.js';
import { inSteps, olderThan, PAGE_ROWS } from './batches.js';
import type { Person } from './people.js';

type Row = JsonObject & { id: string; args: string; outcome: string | null };

const RUNNERS: Gap = {
  what: 'runner_records',
  reason: 'Each runner keeps receipts of its own, with their results, and the systems that it called keep their data.',
  retry: false,
};

/**
 * Receipts and approvals. A receipt is emptied and never deleted: its id, fingerprint and status stay, so that a repeat
 * is still answered and not run.
 */
@Injectable()
export class RunnerRecords {
  private readonly table: Prisma.Sql;

  constructor(
    private readonly database: Database,
    private readonly dispatches: DispatchTable,
    private readonly approvals: ApprovalTable,
  ) {
    this.table = database.table('dispatches');
  }

  async *read(person: Person): AsyncGenerator<PersonRecord> {
    for (let page = await this.page(person); page.length > 0; page = await this.page(person, page.at(-1)?.id)) {
      for (const { id, args, outcome, ...rest } of page) {
        const opened = {
          args: this.dispatches.open('args', id, args),
          outcome: this.dispatches.open('outcome', id, outcome),
        };
        yield { kind: 'receipt', data: { id, ...rest, ...opened } };
      }
    }
    for (const data of await this.approvals.ofVisitors(person.visitorIds)) yield { kind: 'approval', data };
  }

  async erase(person: Person, gaps: Gap[]): Promise<{ receipts: number; approvals: number }> {
    const approvals = await this.approvals.erase(person.visitorIds);
    const receipts = await this.empty(Prisma.sql`visitor_id = ANY(${person.visitorIds})`);
    if (receipts > 0) gaps.push(RUNNERS);
    return { receipts, approvals };
  }

  /** An unknown one is left whole, since an operator needs its arguments to settle it. */
  expire(cutOff: number): Promise<number> {
    return this.empty(Prisma.sql`${olderThan(cutOff)} AND sealed_args <> '' AND status IN ('ok', 'error')`);
  }

  private empty(condition: Prisma.Sql): Promise<number> {
    const update = Prisma.sql`
      UPDATE ${this.table} SET sealed_args = '', sealed_outcome = NULL, visitor_id = NULL, subject_digest = NULL`;
    return inSteps(this.database, this.table, update, condition);
  }

  private page({ visitorIds }: Person, after = ''): Promise<Row[]> {
    return this.database.prisma.$queryRaw`
      SELECT id, ${isoTime('created_at')} AS at, agent, conversation_id AS "conversationId", project, environment,
        capability, status, sealed_args AS args, sealed_outcome AS outcome
      FROM ${this.table} WHERE visitor_id = ANY(${visitorIds}) AND id > ${after} ORDER BY id LIMIT ${PAGE_ROWS}`;
  }
}
