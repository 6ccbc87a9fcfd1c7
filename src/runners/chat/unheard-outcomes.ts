import { Injectable } from '@nestjs/common';
import type { Conversation } from '../../gateway/gateway.js';
import { Prisma } from '../../generated/prisma/client.js';
import type { RunnerResult } from '../../page-actions/runner-block.js';
import { Database } from '../../platform/database/database.js';
import { within } from '../../platform/within.js';
import { CALL_LIMITS } from '../../protocol/action-blocks.js';
import { keyOf, type Target } from '../catalogue.js';
import type { DispatchOutcome } from '../dispatch/dispatch.js';
import { Dispatcher } from '../dispatch/dispatcher.js';
import type { Grant } from '../grants/grant.js';

/** Chat does not wait for a Postgres that is away. What is unheard stays so, for a later turn. */
const PATIENCE_MS = 500;
/** A chat dispatch's id ends in the agent's own, after the turn's, the round and the call's place. */
const BEFORE_CALL_ID = /^[^.]+\.\d+\.\d+\./;
const EARLIER_NOTE = 'This is the outcome of an earlier call of yours, which you have not been told. Tell the visitor.';
const WITHHELD_NOTE = `${EARLIER_NOTE} Its content could not be passed on. Do not repeat a change to see it.`;

interface Unheard extends Target {
  id: string;
  /** The upstream has refused a message since the dispatch ended, perhaps for what its runner said. */
  refused: boolean;
}

export interface Telling {
  dispatchId: string;
  result: RunnerResult;
}

type Outcome = Omit<DispatchOutcome, 'status'> & Pick<RunnerResult, 'status'>;

export function toTelling({ id, status, result, error }: Outcome, name: string, note?: string): Telling {
  return {
    dispatchId: id,
    result: { id: id.replace(BEFORE_CALL_ID, ''), name, status, result, error: error?.message, note },
  };
}

/** Keeps track of what the agent has heard, so that a stop, a crash or a late result never leaves it guessing. */
@Injectable()
export class UnheardOutcomes {
  constructor(
    private readonly database: Database,
    private readonly dispatcher: Dispatcher,
  ) {}

  /** Oldest first. Never rejects. */
  async of(conversation: Conversation, grants: Grant[]): Promise<Telling[]> {
    return (await this.patiently(() => this.read(conversation, grants))) ?? [];
  }

  /** Never rejects. */
  async markHeard(tellings: Telling[]): Promise<void> {
    const mark = ({ dispatchId: id, result }: Telling): Promise<unknown> =>
      this.database.prisma.dispatch.updateMany({ where: { id }, data: { told: result.status } });
    const settled = tellings.filter(({ result }) => result.status !== 'pending');
    if (settled.length > 0) await this.patiently(() => Promise.all(settled.map(mark)));
  }

  private async read({ caller, agent, id: conversationId }: Conversation, grants: Grant[]): Promise<Telling[]> {
    const { database } = this;
    const rows = await database.rows<Unheard>(Prisma.sql`
      SELECT id, project, environment, capability, EXISTS (
        SELECT FROM ${database.table('audit_events')}
        WHERE visitor_id = dispatch.visitor_id AND conversation_id = dispatch.conversation_id AND at > dispatch.ended_at
          AND type = 'turn.ended' AND details ->> 'outcome' IN ('POLICY_DENIED', 'too_long')) AS refused
      FROM ${database.table('dispatches')} AS dispatch
      WHERE visitor_id = ${caller.visitorId} AND agent = ${agent} AND conversation_id = ${conversationId}
        AND (told IS NULL OR (told = 'unknown' AND status <> 'unknown'))
      ORDER BY id LIMIT ${CALL_LIMITS.calls}`);
    return Promise.all(rows.map((row) => this.tell(row, grants)));
  }

  /** Content that the upstream refuses would go with each later message, and spoil them all. */
  private async tell(unheard: Unheard, grants: Grant[]): Promise<Telling> {
    const { id, capability, refused } = unheard;
    const name = grants.find((grant) => keyOf(grant) === keyOf(unheard))?.name ?? capability;
    const ending = (await this.dispatcher.read(id)) ?? 'running';
    if (ending === 'running') return toTelling({ id, status: 'pending' }, name, EARLIER_NOTE);
    if (refused) return toTelling({ id, status: ending.status }, name, WITHHELD_NOTE);
    return toTelling({ id, ...ending }, name, EARLIER_NOTE);
  }

  private async patiently<T>(query: () => Promise<T>): Promise<T | undefined> {
    return this.database.status.up ? within(PATIENCE_MS, query()).catch(() => undefined) : undefined;
  }
}
