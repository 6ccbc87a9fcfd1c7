import { createHash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Prisma } from '../generated/prisma/client.js';
import { Database } from '../platform/database/database.js';
import { fieldsOf, parseJson, textOf } from '../protocol/json.js';
import { type AuditRow, toRow } from './audit-event.js';

export const BATCH_ROWS = 500;

/** SQLSTATE classes that blame the data: bad value, broken constraint, too large. */
const DATA_FAULT = /^(22|23|54)/;

@Injectable()
export class AuditTable {
  constructor(private readonly database: Database) {}

  /** Stores rows, one a line, and skips those already stored. Fails only when Postgres does. */
  async insert(lines: string): Promise<void> {
    if (await this.tryInsert(lines)) return;
    for (const row of lines.split('\n')) {
      if (!(await this.tryInsert(row))) await this.tryInsert(unreadable(row));
    }
  }

  /** False when Postgres refuses the data itself. */
  private async tryInsert(lines: string): Promise<boolean> {
    const { database } = this;
    try {
      // One JSON parameter costs a fortieth of what `createMany` does.
      await database.rows(Prisma.sql`
        INSERT INTO ${database.table('audit_events')}
          (id, at, type, actor, agent, conversation_id, turn_id, details, visitor_id, subject_digest, client_ip, content)
        SELECT id, to_timestamp(at / 1000), type, actor, agent, conversation, turn, details, CASE WHEN kept THEN visitor END,
          CASE WHEN kept THEN subject END, CASE WHEN kept THEN ip END, CASE WHEN kept THEN content END
        FROM (
          SELECT *, ${this.isKept()} AS kept
          FROM jsonb_to_recordset(${`[${lines.replaceAll('\n', ',')}]`}::jsonb) AS given(
            id text, at float8, type text, actor text, agent text, conversation text, turn text, details jsonb,
            visitor text, subject text, ip text, content text)
          OFFSET 0) AS judged
        ON CONFLICT (id) DO NOTHING`);
      return true;
    } catch (error) {
      if (DATA_FAULT.test(textOf(fieldsOf(error).code))) return false;
      throw error;
    }
  }

  /** False for a row that was still on its way when its person was erased. Only a late row is looked up. */
  private isKept(): Prisma.Sql {
    const erasures = this.database.table('erasures');
    return Prisma.sql`
      CASE WHEN at <= (SELECT max(rows_until) FROM ${erasures}) OR turn COLLATE "C" <= (SELECT max(turns_until) FROM ${erasures})
        THEN NOT EXISTS (
          SELECT FROM ${erasures} WHERE (at <= rows_until OR turn <= turns_until)
            AND key IN (encode(sha256(textsend(visitor)), 'hex'), encode(sha256(textsend(subject)), 'hex')))
        ELSE true END`;
  }
}

/** A row that Postgres refuses, as in a database that is not UTF-8, is kept in base64 and blocks nothing. */
function unreadable(row: AuditRow): AuditRow {
  const id = createHash('sha256').update(row).digest('base64url');
  // Its person stays readable, so that it can be erased.
  const { visitor, subject } = fieldsOf(parseJson(row));
  const person = { visitorId: textOf(visitor) || undefined, subjectDigest: textOf(subject) || undefined };
  return toRow({ id, type: 'audit.unreadable', ...person, content: Buffer.from(row).toString('base64') });
}
