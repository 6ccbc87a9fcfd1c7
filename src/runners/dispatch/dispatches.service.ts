import { Injectable } from '@nestjs/common';
import type { Dispatch } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import type { Trace } from '../../platform/http/request.js';
import { FoyerError } from '../../protocol/errors.js';
import { NAME } from '../names.js';
import { DispatchTable } from './dispatch-table.js';
import type { Ending } from './dispatch.js';
import { Dispatcher } from './dispatcher.js';
import {
  DEFAULT_PAGE,
  type DispatchDto,
  type DispatchesDto,
  type DispatchOutcomeDto,
  type DispatchQueryDto,
  type DispatchRequestDto,
  type SettleRequestDto,
  type State,
} from './dispatches.dto.js';
import { Endings } from './endings.js';

/** What operators do with dispatches. */
@Injectable()
export class DispatchesService {
  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly endings: Endings,
    private readonly table: DispatchTable,
    private readonly database: Database,
  ) {}

  run(
    { id, project, environment, capability, args = {} }: DispatchRequestDto,
    { actor }: Trace,
  ): Promise<DispatchOutcomeDto> {
    return this.dispatcher.run({ id, project, environment, capability, args, asker: { actor } });
  }

  async read(id: string): Promise<DispatchOutcomeDto> {
    const ending = NAME.test(id) ? await this.dispatcher.read(id) : undefined;
    if (!ending) throw new FoyerError('not_found', { message: 'No dispatch has this id.' });
    return ending === 'running' ? { id, status: ending } : { id, ...ending };
  }

  async settle(id: string, { status, note }: SettleRequestDto, { actor }: Trace): Promise<DispatchOutcomeDto> {
    const ending: Ending =
      status === 'ok'
        ? { status, result: note || 'An operator has confirmed that it had its effect.' }
        : { status, error: { message: note || 'An operator has confirmed that it had no effect.' } };
    await this.read(id);
    if (await this.endings.byOperator(id, ending, actor)) return { id, ...ending };
    const message = `Only an unknown outcome can be settled, and this one is ${(await this.read(id)).status}.`;
    throw new FoyerError('request_conflict', { message });
  }

  async list({ status, limit, before }: DispatchQueryDto): Promise<DispatchesDto> {
    const size = Number(limit ?? DEFAULT_PAGE);
    const rows = await this.database.prisma.dispatch.findMany({
      where: { status: status === 'running' ? null : status },
      omit: { sealedOutcome: true },
      orderBy: [{ createdAt: 'desc' }, { id: 'desc' }],
      cursor: before ? { id: before } : undefined,
      // The cursor's own row comes first, unless it has been settled out of the filter.
      take: size + 2,
    });
    const following = rows.filter(({ id }) => id !== before);
    const dispatches = following.slice(0, size).map((row) => this.describe(row));
    return { dispatches, next: following.length > size ? dispatches.at(-1)?.id : undefined };
  }

  private describe(row: Omit<Dispatch, 'sealedOutcome'>): DispatchDto {
    const { id, project, environment, capability, effect, createdAt } = row;
    const { actor, visitorId, agent, conversationId, turnId, approvalId, approvedBy } = row;
    const asker = Object.entries({ actor, visitorId, agent, conversationId, turnId, approvalId, approvedBy });
    return {
      id,
      status: (row.status ?? 'running') as State,
      project,
      environment,
      capability,
      effect,
      args: this.table.open('args', id, row.sealedArgs),
      runnerId: row.runnerId ?? undefined,
      asker: Object.fromEntries(asker.filter(([, value]) => value !== null)),
      createdAt,
      endedAt: row.endedAt ?? undefined,
    };
  }
}
