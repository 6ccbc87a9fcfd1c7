import { Injectable } from '@nestjs/common';
import type { Owners } from '../audit/chain/pruner.js';
import type { Caller } from '../gateway/caller.js';
import { Gateway } from '../gateway/gateway.js';
import { Prisma } from '../generated/prisma/client.js';
import { Settings } from '../platform/config/settings.js';
import { Database } from '../platform/database/database.js';
import { Keyring } from '../platform/keys/keyring.js';
import { subjectDigest } from '../platform/keys/pseudonyms.js';
import { Logger } from '../platform/telemetry/logger.js';
import { FoyerError } from '../protocol/errors.js';
import type { Gap, PersonRequest } from '../protocol/privacy.js';

const SESSION_SECONDS = 600;

export interface Person extends Owners {
  /** A session of their own upstream, which alone may open a signed-in user's conversations. */
  signedIn?: Caller;
}

export const idsOf = ({ visitorIds, subjectDigests }: Owners): string[] => [...visitorIds, ...subjectDigests];

const union = (...lists: (string | null | undefined)[][]): string[] => [
  ...new Set(lists.flat().filter((id) => typeof id === 'string')),
];

/** Finds all the ids under which one person is stored. */
@Injectable()
export class People {
  constructor(
    private readonly database: Database,
    private readonly gateway: Gateway,
    private readonly keyring: Keyring,
    private readonly logger: Logger,
    private readonly settings: Settings,
  ) {}

  /** An upstream tells a user's visitor id, and opens their conversations, only to a session of theirs. */
  async find({ subject, visitorId }: PersonRequest, reading: boolean): Promise<Person> {
    if (Boolean(subject) === Boolean(visitorId))
      throw new FoyerError('bad_request', { message: 'Give either a subject or a visitorId.' });
    if (!subject) return this.widen({ visitorIds: union([visitorId]), subjectDigests: [] });

    const derived = this.gateway.accounts?.visitorIdOf?.(subject);
    const signedIn = reading || !derived ? await this.signIn(subject) : undefined;
    const subjectDigests = [subjectDigest(this.keyring.rootSecret, subject)];
    return this.widen({ visitorIds: union([derived, signedIn?.visitorId]), subjectDigests, signedIn });
  }

  /** Adds the ids that share an audit row or a receipt with one of theirs. */
  async widen(person: Person): Promise<Person> {
    const pairsIn = (table: string): Prisma.Sql => Prisma.sql`
      SELECT visitor_id AS visitor, subject_digest AS subject FROM ${this.database.table(table)}
      WHERE visitor_id = ANY(${person.visitorIds}) OR subject_digest = ANY(${person.subjectDigests})`;
    const pairs = await this.database.prisma.$queryRaw<{ visitor: string | null; subject: string | null }[]>`
      ${pairsIn('audit_events')} UNION ${pairsIn('dispatches')}`;
    const visitorIds = pairs.map(({ visitor }) => visitor);
    const subjectDigests = pairs.map(({ subject }) => subject);
    return {
      ...person,
      visitorIds: union(person.visitorIds, visitorIds),
      subjectDigests: union(person.subjectDigests, subjectDigests),
    };
  }

  /** Transcripts are stored by visitor id alone, so without one, finding nothing proves nothing. */
  gapsOf({ visitorIds }: Person): Gap[] {
    if (visitorIds.length > 0) return [];
    const reason =
      'Their visitor id is not known: no audit row or receipt has it, and they could not be signed in. What is stored under that id was not reached.';
    return [{ what: 'visitor_id', reason, retry: this.gateway.accounts !== undefined }];
  }

  private async signIn(subject: string): Promise<Caller | undefined> {
    const { gateway, settings } = this;
    if (!gateway.accounts) return undefined;
    try {
      const agent = await gateway.chooseAgent(settings.identity?.agent, {});
      const request = { subject, agent, ttlSeconds: SESSION_SECONDS, origin: siteOf(settings) };
      const { visitorId, session, edge } = await gateway.accounts.signIn(request);
      return { visitorId, edge, origin: request.origin, identity: { session, agent, issuedAt: Date.now() } };
    } catch (error) {
      this.logger.warn({ err: FoyerError.from(error).cause }, 'could not sign in upstream to export or erase a user');
      return undefined;
    }
  }
}

/** For an upstream that wants to know which page a request is from. */
export const siteOf = ({ http }: Settings): string | undefined => http.allowedOrigins.find((origin) => origin !== '*');
