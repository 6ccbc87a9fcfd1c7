import { Injectable } from '@nestjs/common';
import type { Grant as GrantRow } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import { isId, newId } from '../../platform/ids.js';
import { type Capability, Catalogue, digestOf, keyOf, targetOf } from '../catalogue.js';
import type { Grant } from './grant.js';

export type GrantTerms = Pick<Grant, 'agent' | 'name' | 'audience' | 'approval' | 'bind'>;

/** Grants in Postgres, each compared with what its runner announces now. */
@Injectable()
export class GrantTable {
  constructor(
    private readonly database: Database,
    private readonly catalogue: Catalogue,
  ) {}

  async list(agent?: string): Promise<Grant[]> {
    const rows = await this.database.prisma.grant.findMany({
      where: { agent },
      orderBy: [{ agent: 'asc' }, { name: 'asc' }],
    });
    const announced = new Map((await this.catalogue.among(rows)).map((known) => [keyOf(known), known]));
    return rows.map((row) => toGrant(row, announced.get(keyOf(row))));
  }

  async find(id: string): Promise<Grant | undefined> {
    const row = isId(id) && (await this.database.prisma.grant.findUnique({ where: { id } }));
    return row ? toGrant(row, await this.catalogue.find(row)) : undefined;
  }

  async has(id: string): Promise<boolean> {
    return (await this.database.prisma.grant.count({ where: { id } })) > 0;
  }

  /** Replaces the agent's grant for this capability. It gets a new id, so no call that the old one allowed goes on. */
  async save(terms: GrantTerms, capability: Capability): Promise<Grant> {
    const key = { agent: terms.agent, ...targetOf(capability) };
    const data = { ...key, ...terms, id: newId(), effect: capability.effect, shape: digestOf(capability) };
    const where = { agent_project_environment_capability: key };
    return toGrant(await this.database.prisma.grant.upsert({ where, create: data, update: data }), capability);
  }

  async remove(id: string): Promise<void> {
    await this.database.prisma.grant.deleteMany({ where: { id } });
  }
}

function toGrant({ shape, ...row }: GrantRow, announced: Capability | undefined): Grant {
  const state = announced && (shape === digestOf(announced) ? 'active' : 'suspended');
  return { ...(row as Omit<Grant, 'state'>), state: state ?? 'missing', announced };
}
