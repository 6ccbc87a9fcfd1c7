import { Injectable } from '@nestjs/common';
import { toRow } from '../audit/audit-event.js';
import { AuditTable } from '../audit/audit-table.js';
import { Pruner } from '../audit/chain/pruner.js';
import { IdentitySessions } from '../identity/identity-sessions.js';
import { Database } from '../platform/database/database.js';
import type { Trace } from '../platform/http/request.js';
import { newId } from '../platform/ids.js';
import type { Erased, ErasureReport, Gap, PersonRequest } from '../protocol/privacy.js';
import { Erasures } from '../visitors/erasures.js';
import { Activity, type RecentTurn } from './activity.js';
import { Exchanges } from './exchanges.js';
import { idsOf, People, type Person } from './people.js';
import { RedisTraces } from './redis-traces.js';
import { RunnerRecords } from './runner-records.js';
import { UpstreamTranscripts } from './upstream-transcripts.js';

/** For a request that was under way to end. A user may come back at once, and so gets no such margin. */
const ANONYMOUS_MARGIN_MS = 60_000;

const GAPS = {
  queued_rows: 'Some audit rows still wait in Redis. They will land without the person.',
  running_turns: 'Some turns were not seen to end. They may yet add to a transcript upstream.',
  redis: 'Redis did not answer. What it holds of the person expires within 26 hours.',
};

const gap = (what: keyof typeof GAPS): Gap => ({ what, reason: GAPS[what], retry: true });

/** Every step may be repeated. The audit rows go last, since they lead to all the rest. */
@Injectable()
export class Eraser {
  constructor(
    private readonly people: People,
    private readonly erasures: Erasures,
    private readonly activity: Activity,
    private readonly upstream: UpstreamTranscripts,
    private readonly sessions: IdentitySessions,
    private readonly redis: RedisTraces,
    private readonly exchanges: Exchanges,
    private readonly runners: RunnerRecords,
    private readonly pruner: Pruner,
    private readonly auditTable: AuditTable,
    private readonly database: Database,
  ) {}

  async erase(who: PersonRequest, trace: Trace): Promise<ErasureReport> {
    const [beganAt, erasureId] = [Date.now(), newId()];
    const remaining: Gap[] = [];
    const named = await this.people.find(who, false);
    await this.record(trace, 'erasure.started', { erasureId });
    const { person, turns } = await this.silence(named, remaining);
    const erased = await this.eraseStored(person, turns, remaining);
    const stopped = turns.filter(({ outcome, endedAt }) => outcome !== 'done' && (endedAt ?? 0) >= beganAt);

    const details = { erasureId, stoppedTurns: stopped.length, erased, remaining: remaining.map(({ what }) => what) };
    await this.record(trace, 'erasure.ended', details);
    return { visitorIds: person.visitorIds, stoppedTurns: stopped.length, erased, remaining };
  }

  /** Afterwards nothing that the person began can store them again. */
  private async silence(named: Person, remaining: Gap[]): Promise<{ person: Person; turns: RecentTurn[] }> {
    await this.erasures.announce(idsOf(named));
    if (!(await this.activity.awaitQueuedRows())) remaining.push(gap('queued_rows'));
    const person = await this.people.widen(named);
    remaining.push(...this.people.gapsOf(person));
    const turns = await this.activity.awaitTurns(person);
    if (turns.some(({ outcome }) => outcome === null)) remaining.push(gap('running_turns'));
    await this.erasures.close(idsOf(person), Date.now() + (person.subjectDigests.length > 0 ? 0 : ANONYMOUS_MARGIN_MS));
    return { person, turns };
  }

  private async eraseStored(person: Person, turns: RecentTurn[], remaining: Gap[]): Promise<Erased> {
    const upstreamConversations = await this.upstream.erase(person, remaining);
    const cached = await Promise.all(person.subjectDigests.map((digest) => this.sessions.current(digest)));
    const { keys, finished } = await this.redis.erase([...idsOf(person), ...turns.map(({ id }) => id)]);
    if (!finished) remaining.push(gap('redis'));
    await Promise.all(person.subjectDigests.map((digest, index) => this.sessions.endCached(digest, cached[index])));
    // The erasure voids every token that these did.
    await this.database.prisma.revocation.deleteMany({ where: { subjectDigest: { in: person.subjectDigests } } });
    return {
      upstreamConversations,
      redisKeys: keys,
      exchanges: await this.exchanges.erase(person),
      ...(await this.runners.erase(person, remaining)),
      auditRows: await this.pruner.erase(person),
    };
  }

  /** Straight to Postgres, so that nothing is erased without a row that says by whom. */
  private record({ id, actor, client }: Trace, type: `erasure.${'started' | 'ended'}`, details: object): Promise<void> {
    return this.auditTable.insert(toRow({ type, actor, clientIp: client.ip, details: { requestId: id, ...details } }));
  }
}
