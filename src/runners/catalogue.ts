import { createHash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Prisma } from '../generated/prisma/client.js';
import { Database } from '../platform/database/database.js';
import { canonicalJson } from '../protocol/canonical-json.js';
import type { JsonObject } from '../protocol/json.js';
import { isBeating } from './liveness.js';

export interface Target {
  project: string;
  environment: string;
  capability: string;
}

export const targetOf = ({ project, environment, capability }: Target): Target => ({
  project,
  environment,
  capability,
});

/** No name has a space. */
export const keyOf = ({ project, environment, capability }: Target): string =>
  `${project} ${environment} ${capability}`;

/** All but the target are a runner's own words, and untrusted. */
export interface Capability extends Target {
  description: string;
  /** `read` changes nothing. Any other word may. */
  effect: string;
  params: JsonObject;
  /** The project's background for the agent. */
  context?: string;
}

type Row = Omit<Capability, 'params' | 'context'> & { params: string; context: string | null };

/** Equal for capabilities that take the same arguments to the same effect. */
export function digestOf({ effect, params }: Pick<Capability, 'effect' | 'params'>): string {
  return createHash('sha256').update(canonicalJson({ effect, params })).digest('base64url');
}

/** An ORDER BY for when sessions differ on a capability: a connected one wins, and then the latest to join. */
export function precedence(database: Database): Prisma.Sql {
  return Prisma.sql`${isBeating(database, 'session.replica')} DESC, session.joined_at DESC`;
}

/** What runners announced, connected or not. */
@Injectable()
export class Catalogue {
  constructor(private readonly database: Database) {}

  list(): Promise<Capability[]> {
    return this.select(Prisma.sql`true`);
  }

  async find(target: Target): Promise<Capability | undefined> {
    return (await this.among([target]))[0];
  }

  /** Those of `targets` that have been announced. */
  async among(targets: Target[]): Promise<Capability[]> {
    if (targets.length === 0) return [];
    const wanted = targets.map(
      ({ project, environment, capability }) => Prisma.sql`(${project}, ${environment}, ${capability})`,
    );
    return this.select(Prisma.sql`(project, environment, name) IN (${Prisma.join(wanted)})`);
  }

  private async select(condition: Prisma.Sql): Promise<Capability[]> {
    const { database } = this;
    const rows = await database.rows<Row>(Prisma.sql`
      SELECT DISTINCT ON (project, environment, name)
        project, environment, name AS capability, description, effect, params, contexts ->> project AS context
      FROM ${database.table('runner_capabilities')}
        JOIN ${database.table('runner_sessions')} AS session ON session.id = session_id,
        unnest(environments) AS environment
      WHERE ${condition}
      ORDER BY project, environment, name, ${precedence(database)}`);
    return rows.map(({ params, context, ...row }) => ({
      ...row,
      params: JSON.parse(params) as JsonObject,
      ...(context && { context }),
    }));
  }
}
