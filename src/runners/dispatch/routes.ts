import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Prisma } from '../../generated/prisma/client.js';
import { Database } from '../../platform/database/database.js';
import type { JsonObject } from '../../protocol/json.js';
import { precedence, type Target } from '../catalogue.js';
import { interval, isBeating } from '../liveness.js';
import { Switchboard } from '../switchboard.js';

/** How long a call waits for a runner that has only just left, as runners do when replicas are replaced. */
const RECONNECT_WAIT_MS = 3000;
const JUST_LEFT_MS = 5000;
const POLL_MS = 100;

export interface Route {
  sessionId: string;
  runnerId: string;
  replica: string;
  sealedSecret: string;
}

export type RouteSearch = AsyncGenerator<Route, undefined>;

/** A capability as it stands now, and the ways to it. */
export interface Destination {
  effect: string;
  params: JsonObject;
  digest: string;
  routes: RouteSearch;
}

/** One session's announcement of a capability. */
interface Offer extends Omit<Route, 'replica'> {
  effect: string;
  digest: string;
  /** Only of the announcement that takes precedence. */
  params: string | null;
  /** Null once it has left. */
  replica: string | null;
  /** It is connected, or has only just left. */
  expected: boolean;
}

@Injectable()
export class Routes {
  constructor(
    private readonly database: Database,
    private readonly switchboard: Switchboard,
  ) {}

  /** `undefined` when no runner has announced the target. */
  async to(target: Target): Promise<Destination | undefined> {
    const offers = await this.offers(target);
    const current = offers.find((offer) => offer.params);
    if (!current?.params) return undefined;
    const { effect, digest, params } = current;
    return { effect, digest, params: JSON.parse(params) as JsonObject, routes: this.search(target, digest, offers) };
  }

  /** The sessions to try, each once. */
  private async *search(target: Target, digest: string, known?: Offer[]): RouteSearch {
    const deadline = Date.now() + RECONNECT_WAIT_MS;
    const tried = new Set<string>();
    do {
      const offers = known ?? (await this.offers(target));
      const candidates = offers.filter((offer) => offer.expected && offer.digest === digest);
      if (candidates.length === 0) return;
      const unreachable = new Set<string>();
      for (const { sessionId, runnerId, replica, sealedSecret } of candidates) {
        if (!replica || tried.has(sessionId) || unreachable.has(replica)) continue;
        if (await this.switchboard.reaches(replica)) {
          tried.add(sessionId);
          yield { sessionId, runnerId, replica, sealedSecret };
        } else unreachable.add(replica);
      }
      known = undefined;
      await sleep(POLL_MS);
    } while (Date.now() < deadline);
  }

  /** Runners share the work at random, and a runner's newest session comes first. */
  private offers({ project, environment, capability }: Target): Promise<Offer[]> {
    const { database } = this;
    return database.rows(Prisma.sql`
      SELECT session_id AS "sessionId", runner_id AS "runnerId", replica, sealed_secret AS "sealedSecret", effect, digest,
        CASE WHEN row_number() OVER (ORDER BY ${precedence(database)}) = 1 THEN params END AS params,
        ${isBeating(database, 'replica')} OR coalesce(left_at > now() - ${interval(JUST_LEFT_MS)}, false) AS expected
      FROM ${database.table('runner_capabilities')} AS offered
        JOIN ${database.table('runner_sessions')} AS session ON session.id = session_id
        JOIN ${database.table('runners')} AS runner ON runner.id = runner_id
      WHERE project = ${project} AND offered.name = ${capability} AND ${environment} = ANY(environments)
      ORDER BY rank() OVER (PARTITION BY runner_id, digest ORDER BY session.joined_at DESC), random()`);
  }
}
