import { randomUUID } from 'node:crypto';
import { afterEach, expect } from '@jest/globals';
import { admin } from './audit-support.js';
import { BareRunner, type Enrolment, joinOf, requestFor } from './support/bare-runner.js';
import type { Cluster } from './support/cluster.js';
import { ADMIN_TOKEN } from './support/sign-in.js';
import { until } from './support/until.js';

type Place = { origin: string };

export const ADMIN = { FOYER_ADMIN_TOKENS: `ops=${ADMIN_TOKEN}` };

export async function enrol(place: Place, project: string = randomUUID()): Promise<Enrolment> {
  const { status, body } = await admin(place, '/runners', { body: { name: project, projects: [project] } });
  expect(status).toBe(201);
  return { ...body, project };
}

export async function revoke({ origin }: Place, { runnerId }: Enrolment): Promise<number> {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  return (await fetch(`${origin}/admin/v1/runners/${runnerId}`, { method: 'DELETE', headers })).status;
}

export function dispatch(place: Place, enrolment: Enrolment, changes = {}) {
  return admin(place, '/dispatches', { body: requestFor(enrolment, changes) });
}

export function untilStatus(place: Place, id: string, status: string) {
  const has = async () => (await admin(place, `/dispatches/${id}`)).body.status === status;
  return until(has, `${id} to be ${status}`, 25_000);
}

/** A dispatch's audit rows, oldest first. */
export function rowsOf({ postgres }: Cluster, id: string) {
  return postgres.query(`SELECT * FROM audit_events WHERE details->>'dispatchId' = $1 ORDER BY at, id`, [id]);
}

/** The same in short, such as `['started', 'ended ok']`. */
export async function trailOf(cluster: Cluster, id: string): Promise<string[]> {
  const rows = await rowsOf(cluster, id);
  return rows.map(({ type, details }) => `${type.replace('dispatch.', '')} ${details.status ?? ''}`.trim());
}

/** From now on it answers only when told to. */
export const hold = (runner: BareRunner) => Object.assign(runner, { onDispatch: undefined }) as BareRunner;

/** Joins runners that echo their arguments, for the length of a test. `changes` are to the project that they announce. */
export function useRunners() {
  const runners: BareRunner[] = [];
  afterEach(() => runners.splice(0).forEach((runner) => runner.vanish()));
  return async (place: Place, enrolment: Enrolment, changes = {}) => {
    const message = joinOf(enrolment);
    const runner = await BareRunner.join(place, { ...message, projects: [{ ...message.projects[0], ...changes }] });
    runners.push(runner);
    const [answer] = runner.messages;
    if (answer?.type !== 'joined') throw new Error(`Not joined: ${answer?.reason ?? (await runner.closed)}`);
    runner.onDispatch = ({ id, args }) => runner.answer(id, args);
    return runner;
  };
}
