import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/support/until.js';
import {
  admin,
  ADMIN_SETTINGS,
  AS_ADMIN,
  enrol,
  filler,
  grant,
  SHOP,
  turnWithCall,
  withRunner,
} from '../back-office.js';
import type { Side } from '../side.js';
import type { Stage } from '../stage.js';
import { inParallel, upTo } from '../workload.js';
import type { Stopwatch, Survey } from './survey.js';

const OUTBOX_EMPTY_MS = 1000;

type Lists = Record<string, { id: string }[] | undefined>;

const label = (method: string, route: string): string => `\`${method} /admin/v1${route}\``;

async function remove(side: Side, route: string, status: number): Promise<void> {
  await (await side.request(`/admin/v1${route}`, { ...AS_ADMIN, method: 'DELETE' }, status)).dump();
}

function dispatch(side: Side, capability: string, length: number): Promise<{ id: string; status: string }> {
  return admin(side, '/dispatches', { id: randomUUID(), ...SHOP, capability, args: { length } });
}

async function auditLog({ foyer, postgres }: Stage, stopwatch: Stopwatch): Promise<void> {
  /** One an hour, going back from now. */
  const addTurns = (agent: string, count: number): Promise<unknown> =>
    postgres.query(
      `INSERT INTO audit_events (id, at, type, agent, details)
       SELECT $1 || n, now() - n * interval '1 hour', 'turn.ended', $1, '{"outcome": "done", "tokens": 100}'
       FROM generate_series(1, $2) AS n`,
      [agent, count],
    );
  await stopwatch.scale(
    `${label('GET', '/audit/export')}: rows`,
    10_000,
    async (count) => {
      await addTurns(`agent${count}-`, count);
      return async () => {
        const body = await foyer.request(`/admin/v1/audit/export?agent=agent${count}-&format=jsonl`, AS_ADMIN);
        assert.equal((await body.text()).trim().split('\n').length, count);
      };
    },
    3,
  );
  await stopwatch.scale(`${label('GET', '/audit')}: rows`, 500, (count) => () => admin(foyer, `/audit?limit=${count}`));
  await stopwatch.scale(`${label('GET', '/usage')}: days`, 360, (days) => () => admin(foyer, `/usage?days=${days}`));
}

async function people({ foyer, postgres }: Stage, stopwatch: Stopwatch): Promise<void> {
  const personWith = async (rows: number): Promise<string> => {
    const visitorId = randomUUID();
    await postgres.query(
      `INSERT INTO audit_events (id, at, type, visitor_id)
       SELECT $1 || n, now() - n * interval '1 second', 'history.read', $1 FROM generate_series(1, $2) AS n`,
      [visitorId, rows],
    );
    // Both routes first wait for the audit outbox, which holds the row of the call before.
    await sleep(OUTBOX_EMPTY_MS);
    return visitorId;
  };
  for (const route of ['/people/export', '/people/erase']) {
    const run = async (visitorId: string): Promise<string> =>
      (await foyer.request(`/admin/v1${route}`, { ...AS_ADMIN, body: { visitorId } })).text();
    const what = `${label('POST', route)}: audit rows`;
    await stopwatch.scale(what, 5000, async (rows) => run.bind(null, await personWith(rows)), 1);
  }
}

async function runners({ foyer }: Stage, stopwatch: Stopwatch): Promise<void> {
  const before = (): ReturnType<typeof enrol> => enrol(foyer, 'other');
  await stopwatch.scale(`${label('GET', '/runners')}: runners`, 500, async (count) => {
    const { runners: known = [] } = await admin<Lists>(foyer, '/runners');
    await inParallel(upTo(count - known.length), before);
    return () => admin(foyer, '/runners');
  });
  await stopwatch.time(label('POST', '/runners'), before);
  await stopwatch.time(label('POST', '/runners/{id}/rotate'), {
    before,
    run: ({ runnerId }) => admin(foyer, `/runners/${runnerId}/rotate`, {}),
  });
  await stopwatch.time(label('DELETE', '/runners/{id}'), {
    before,
    run: ({ runnerId }) => remove(foyer, `/runners/${runnerId}`, 204),
  });
}

async function approvals({ foyer, simulator }: Stage, stopwatch: Stopwatch): Promise<void> {
  await grant(foyer, 'read0', 'visitor');
  await stopwatch.time('`POST /approvals/{id}`: the whole turn', {
    before: () => foyer.newVisitor(),
    run: (visitor) =>
      turnWithCall({ side: foyer, simulator }, visitor, { name: 'read0', length: 10 }, (event) => {
        if (event.type !== 'approval' || event.state !== 'pending') return;
        void foyer.json(`/approvals/${event.id}`, { ...visitor, body: { approve: true } });
      }),
  });

  await grant(foyer, 'read0', 'operator');
  const ask = async (): Promise<{ id: string; ended: Promise<void> }> => {
    const ended = turnWithCall({ side: foyer, simulator }, await foyer.newVisitor(), { name: 'read0', length: 10 });
    const { id } = await until(async () => (await admin<Lists>(foyer, '/approvals')).approvals?.[0], 'an approval');
    return { id, ended };
  };
  const approve = ({ id, ended }: Awaited<ReturnType<typeof ask>>): Promise<unknown> =>
    Promise.all([admin(foyer, `/approvals/${id}`, { approve: true }), ended]);
  await stopwatch.time(`${label('POST', '/approvals/{id}')}: to the turn's end`, { before: ask, run: approve });
  const waiting = await ask();
  await stopwatch.time(label('GET', '/approvals'), () => admin(foyer, '/approvals'));
  await approve(waiting);
}

async function dispatches({ foyer }: Stage, stopwatch: Stopwatch): Promise<void> {
  await stopwatch.scale(`${label('POST', '/dispatches')}: characters of the result`, 200_000, (length) => {
    return async () => assert.equal((await dispatch(foyer, 'read0', length)).status, 'ok');
  });
  const { id } = await dispatch(foyer, 'read0', 10);
  await stopwatch.time(label('GET', '/dispatches/{id}'), () => admin(foyer, `/dispatches/${id}`));
  await stopwatch.scale(`${label('GET', '/dispatches')}: dispatches`, 100, async (count) => {
    for (let made = 0; made < count; made++) await dispatch(foyer, 'read0', 10);
    return () => admin(foyer, `/dispatches?limit=${count}`);
  });
}

async function grants({ foyer }: Stage, stopwatch: Stopwatch): Promise<void> {
  await stopwatch.time(label('POST', '/grants'), () => grant(foyer, 'read0'));
  await stopwatch.time(label('DELETE', '/grants/{id}'), {
    before: () => grant(foyer, 'read0'),
    run: ({ id }) => remove(foyer, `/grants/${id}`, 200),
  });
  await stopwatch.scale(`${label('GET', '/grants')}: grants`, 30, async (count) => {
    for (const index of upTo(count)) await grant(foyer, `read${index}`);
    return () => admin(foyer, '/grants');
  });
}

export const adminRoutes: Survey = {
  settings: () => ADMIN_SETTINGS,
  expectedWarning: /the outcome of a dispatch is unknown/,
  async run(stage, stopwatch) {
    const { foyer } = stage;
    await stopwatch.time(label('GET', '/token'), () => admin(foyer, '/token'));
    await stopwatch.time(label('POST', '/audit/verify'), async () =>
      (await foyer.request('/admin/v1/audit/verify', { ...AS_ADMIN, body: {} })).text(),
    );
    for (const part of [auditLog, people, runners]) await part(stage, stopwatch);

    let isStuck = false;
    const stuck = { ...filler('stuck'), handler: () => new Promise(() => (isStuck = true)) };
    await withRunner(stage, [stuck, ...upTo(30).map((index) => filler(`read${index}`))], async (runner) => {
      await stopwatch.time(label('GET', '/capabilities'), () => admin(foyer, '/capabilities'));
      for (const part of [dispatches, approvals, grants]) await part(stage, stopwatch);

      const unknown = dispatch(foyer, 'stuck', 0);
      await until(() => isStuck, 'the dispatch');
      await runner.stop();
      const { id } = await unknown;
      const settle = (): Promise<unknown> => admin(foyer, `/dispatches/${id}/settle`, { status: 'ok', note: 'Seen' });
      await stopwatch.time(label('POST', '/dispatches/{id}/settle'), settle, 1);
    });
  },
};
