import { Injectable } from '@nestjs/common';
import { AuditLog } from '../audit/audit-log.js';
import { AuditSearch } from '../audit/search/audit-search.js';
import type { Trace } from '../platform/http/request.js';
import type { Gap, PersonRecord, PersonRequest } from '../protocol/privacy.js';
import { Activity } from './activity.js';
import { Exchanges } from './exchanges.js';
import { People, type Person } from './people.js';
import { RunnerRecords } from './runner-records.js';
import { UpstreamTranscripts } from './upstream-transcripts.js';

@Injectable()
export class Exporter {
  constructor(
    private readonly people: People,
    private readonly activity: Activity,
    private readonly search: AuditSearch,
    private readonly exchanges: Exchanges,
    private readonly runners: RunnerRecords,
    private readonly upstream: UpstreamTranscripts,
    private readonly audit: AuditLog,
  ) {}

  async *export(who: PersonRequest, trace: Trace): AsyncGenerator<PersonRecord> {
    const gaps: Gap[] = [];
    if (!(await this.activity.awaitQueuedRows()))
      gaps.push({ what: 'queued_rows', reason: 'Some audit rows have not reached Postgres yet.', retry: true });
    const person = await this.people.find(who, true);
    gaps.push(...this.people.gapsOf(person));
    const { visitorIds, subjectDigests } = person;
    const records = this.records(person, gaps);
    const first = await records.next();
    // To check that a person was erased must not put them back in the log.
    const named = first.done ? {} : { visitorId: visitorIds[0], subjectDigest: subjectDigests[0] };
    this.audit.recordRequest(trace, { type: 'person.exported', ...named });

    yield { kind: 'person', data: { subject: who.subject, visitorIds, subjectDigests } };
    if (!first.done) yield first.value;
    yield* records;
    yield* gaps.map((data): PersonRecord => ({ kind: 'gap', data }));
  }

  private async *records(person: Person, gaps: Gap[]): AsyncGenerator<PersonRecord> {
    yield* this.auditRows(person);
    yield* this.exchanges.read(person);
    yield* this.runners.read(person);
    yield* this.upstream.read(person, gaps);
  }

  private async *auditRows({ visitorIds, subjectDigests }: Person): AsyncGenerator<PersonRecord> {
    const filters = [
      ...visitorIds.map((visitorId) => ({ visitorId })),
      ...subjectDigests.map((subjectDigest) => ({ subjectDigest })),
    ];
    for (const filter of filters) {
      for await (const page of this.search.pages(filter)) {
        for (const row of page) {
          if ('subjectDigest' in filter && visitorIds.includes(row.visitorId ?? '')) continue;
          // Beside an actor, the address is the operator's.
          yield { kind: 'audit', data: row.actor ? { ...row, clientIp: undefined } : row };
        }
      }
    }
  }
}
