import { Injectable } from '@nestjs/common';
import { Prisma } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import type { Enrolment } from '../enrolment/enrolments.js';
import { isBeating } from '../liveness.js';
import { Switchboard } from '../switchboard.js';
import type { Announcement } from './announcement.js';

export const MAX_SESSIONS_EACH = 32;

/** This replica's sessions, written where every replica routes from. */
@Injectable()
export class SessionTable {
  private readonly replica: string;
  private readonly sessions: Prisma.Sql;
  private readonly heartbeat: Prisma.Sql;

  constructor(
    private readonly database: Database,
    { replica }: Switchboard,
  ) {
    this.replica = replica;
    this.sessions = database.table('runner_sessions');
    this.heartbeat = Prisma.sql`
      INSERT INTO ${database.table('runner_replicas')} (id, seen_at) VALUES (${replica}, now())
      ON CONFLICT (id) DO UPDATE SET seen_at = now()`;
  }

  /** False when the token has ended meanwhile, or the runner has too many sessions. */
  async add(
    id: string,
    { runnerId, tokenHash }: Enrolment,
    { contexts, capabilities }: Announcement,
  ): Promise<boolean> {
    const { database, sessions } = this;
    const added = await database.prisma.$queryRaw<unknown[]>`
      WITH beat AS (${this.heartbeat}),
      runner AS (
        UPDATE ${database.table('runners')} SET joined_at = now()
        WHERE id = ${runnerId} AND token_hash = ${tokenHash} AND ${MAX_SESSIONS_EACH} > (
          SELECT count(*) FROM ${sessions} WHERE runner_id = ${runnerId} AND ${isBeating(database, 'replica')})
        RETURNING id),
      session AS (
        INSERT INTO ${sessions} (id, runner_id, replica, contexts)
        SELECT ${id}, id, ${this.replica}, ${JSON.stringify(contexts)}::jsonb FROM runner RETURNING id),
      offered AS (
        INSERT INTO ${database.table('runner_capabilities')}
          (session_id, project, name, environments, description, effect, params, digest)
        SELECT session.id, given.* FROM session, jsonb_to_recordset(${JSON.stringify(capabilities)}::jsonb) AS given(
          project text, name text, environments text[], description text, effect text, params text, digest text))
      SELECT id FROM session`;
    await this.prune(runnerId);
    return added.length > 0;
  }

  async end(id: string): Promise<void> {
    const [ended] = await this.database.prisma.$queryRaw<{ runnerId: string }[]>`
      UPDATE ${this.sessions} SET replica = NULL, left_at = now() WHERE id = ${id} AND replica IS NOT NULL
      RETURNING runner_id AS "runnerId"`;
    if (ended) await this.prune(ended.runnerId);
  }

  /** Says that this replica is alive, and gives the sessions that are on record as its own. */
  async beat(): Promise<Set<string>> {
    const rows = await this.database.prisma.$queryRaw<{ id: string }[]>`
      WITH beat AS (${this.heartbeat}) SELECT id FROM ${this.sessions} WHERE replica = ${this.replica}`;
    return new Set(rows.map(({ id }) => id));
  }

  async forgetOldReplicas(): Promise<void> {
    await this.database.prisma.$executeRaw`
      DELETE FROM ${this.database.table('runner_replicas')} WHERE seen_at < now() - interval '1 day'`;
  }

  /** A session that has ended is kept only while it is its runner's newest. */
  private async prune(runnerId: string): Promise<void> {
    const { database, sessions } = this;
    await database.prisma.$executeRaw`
      DELETE FROM ${sessions} WHERE runner_id = ${runnerId} AND NOT ${isBeating(database, 'replica')}
        AND joined_at < (SELECT max(joined_at) FROM ${sessions} WHERE runner_id = ${runnerId})`;
  }
}
