import { Injectable } from '@nestjs/common';
import { AuditLog } from '../../audit/audit-log.js';
import { Gateway } from '../../gateway/gateway.js';
import { Settings } from '../../platform/config/settings.js';
import type { Trace } from '../../platform/http/request.js';
import { FoyerError } from '../../protocol/errors.js';
import { Catalogue, keyOf, targetOf } from '../catalogue.js';
import type { Grant } from './grant.js';
import { GrantTable } from './grant-table.js';
import { checkRoom, readTerms } from './grant-terms.js';
import type { GrantDto, GrantRequestDto } from './grants.dto.js';
import { RecentGrants } from './recent-grants.js';

/** A change is in force on every replica by the time that it is answered. */
@Injectable()
export class GrantsService {
  constructor(
    private readonly table: GrantTable,
    private readonly recent: RecentGrants,
    private readonly catalogue: Catalogue,
    private readonly gateway: Gateway,
    private readonly audit: AuditLog,
    private readonly settings: Settings,
  ) {}

  async list(): Promise<GrantDto[]> {
    return (await this.table.list()).map(toDto);
  }

  async save(request: GrantRequestDto, trace: Trace): Promise<GrantDto> {
    const target = targetOf(request);
    const capability = await this.catalogue.find(target);
    if (!capability) {
      const message =
        'No runner has announced this capability in this project and environment. Start its runner first.';
      throw new FoyerError('not_found', { message });
    }
    const terms = readTerms(request, capability, this.settings.identity?.login.claims ?? []);
    await this.gateway.chooseAgent(terms.agent, {});
    const others = (await this.table.list(terms.agent)).filter((other) => keyOf(other) !== keyOf(target));
    checkRoom(terms, capability, others);
    return this.announce('grant.saved', await this.table.save(terms, capability), trace);
  }

  async remove(id: string, trace: Trace): Promise<GrantDto> {
    const grant = await this.table.find(id);
    if (!grant) throw new FoyerError('not_found', { message: 'There is no such grant.' });
    await this.table.remove(id);
    return this.announce('grant.removed', grant, trace);
  }

  private async announce(type: 'grant.saved' | 'grant.removed', grant: Grant, trace: Trace): Promise<GrantDto> {
    const { id: grantId, agent, name, audience, approval, bind, effect } = grant;
    const details = { grantId, name, ...targetOf(grant), audience, approval, bind, effect };
    this.audit.recordRequest(trace, { type, agent, details });
    await this.recent.outlast();
    return toDto(grant);
  }
}

function toDto(grant: Grant): GrantDto {
  const { id, agent, name, audience, approval, bind, effect, state } = grant;
  const unscoped = Object.keys(bind).length === 0;
  return {
    id,
    agent,
    name,
    ...targetOf(grant),
    audience,
    approval,
    bind: unscoped ? undefined : bind,
    unscoped,
    effect,
    state,
  };
}
