import { randomUUID } from 'node:crypto';
import { expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { admin } from './audit-support.js';
import { ADMIN, dispatch, enrol, hold, revoke, trailOf, untilStatus, useRunners } from './runners-support.js';
import type { BareRunner } from './support/bare-runner.js';
import { useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { untilReady } from './support/probes.js';
import type { Replica } from './support/replica.js';
import { until } from './support/until.js';

jest.setTimeout(120_000);

describeWith(['redis', 'postgres'], 'dispatches when something fails', () => {
  const cluster = useCluster({ ...ADMIN, FOYER_DISPATCH_TIMEOUT_MS: '20000' });
  const join = useRunners();

  async function connected(holder: Replica) {
    const enrolled = await enrol(cluster.a);
    return { enrolled, runner: hold(await join(holder, enrolled)), id: randomUUID() };
  }

  /** A dispatch that its runner has, and has not answered. */
  async function running(asked: Replica, holder: Replica) {
    const call = await connected(holder);
    const answer = dispatch(asked, call.enrolled, { id: call.id }).catch(() => undefined);
    await call.runner.asked(call.id);
    return { ...call, answer };
  }

  async function kill(replica: Replica) {
    replica.signal('SIGKILL');
    await replica.exited;
  }

  /** Holds every write to the receipts at the door. `whenBlocked` runs while one waits there. */
  async function withBlockedWrite(cause: () => unknown, whenBlocked: () => Promise<unknown>) {
    const client = new pg.Client(cluster.postgres.url);
    await client.connect();
    await client.query('BEGIN; LOCK dispatches IN SHARE MODE');
    cause();
    const waiting = `SELECT FROM pg_locks WHERE NOT granted AND relation = 'dispatches'::regclass`;
    await until(async () => (await cluster.postgres.query(waiting)).length, 'a write to wait');
    await whenBlocked().finally(() => client.end());
  }

  const untilTrail = (id: string, trail: string[]) =>
    until(async () => (await trailOf(cluster, id)).join() === trail.join(), `the trail ${trail.join()}`, 40_000);

  test('the asked replica is killed between its claim and sending, and while the runner works', async () => {
    const asked = await cluster.add();
    const sent = await running(asked, cluster.a);
    const unsent = await connected(cluster.a);
    await withBlockedWrite(
      () => dispatch(asked, unsent.enrolled, { id: unsent.id }).catch(() => undefined),
      () => kill(asked),
    );

    const repeat = dispatch(cluster.b, sent.enrolled, { id: sent.id });
    sent.runner.answer(sent.id, 'done');
    expect((await repeat).body).toMatchObject({ status: 'ok', result: 'done' });
    expect(await trailOf(cluster, sent.id)).toEqual(['started', 'ended ok']);

    // Nobody asks about this one, so it is a sweep that ends it.
    await untilTrail(unsent.id, ['started', 'ended unknown']);
    expect((await dispatch(cluster.b, unsent.enrolled, { id: unsent.id })).body.status).toBe('unknown');
    expect([sent, unsent].map(({ runner }) => runner.dispatches.length)).toEqual([1, 0]);
  });

  test('the holder is killed before the claim, before sending, while the runner works and while it stores', async () => {
    const holder = await cluster.add();
    const [working, storing] = [await running(cluster.a, holder), await running(cluster.a, holder)];
    const [early, unsent] = [await connected(holder), await connected(holder)];
    const standby = await join(cluster.b, await enrol(cluster.a, early.enrolled.project));
    let unsentAnswer: ReturnType<typeof dispatch> | undefined;
    await withBlockedWrite(
      () => storing.runner.answer(storing.id, 'stored'),
      async () => {
        holder.freeze();
        unsentAnswer = dispatch(cluster.b, unsent.enrolled, { id: unsent.id });
      },
    );
    await untilTrail(unsent.id, ['started']);
    await kill(holder);

    expect((await dispatch(cluster.a, early.enrolled)).body.status).toBe('ok');
    expect((await storing.answer)?.body).toMatchObject({ status: 'ok', result: 'stored' });
    expect((await working.answer)?.body.status).toBe('unknown');
    // The kill may come before the letter leaves, or after.
    const { code, body } = await unsentAnswer!;
    expect(['runner_offline', 'unknown']).toContain(code ?? body.status);

    const back = await join(cluster.b, working.enrolled);
    back.answer(working.id, 'late');
    await untilTrail(working.id, ['started', 'ended unknown', 'settled ok']);
    const counts = [working.runner, storing.runner, standby, early.runner, unsent.runner, back].map(
      ({ dispatches }: BareRunner) => dispatches.length,
    );
    expect(counts).toEqual([1, 1, 1, 0, 0, 0]);
  });

  test('a lone replica that is killed has its dispatch ended by the next', async () => {
    const only = await cluster.add({ REDIS_URL: undefined });
    const { id } = await running(only, only);
    await kill(only);
    await untilTrail(id, ['started', 'ended unknown']);
    expect((await admin(cluster.a, `/dispatches/${id}`)).body.error.message).toContain('has gone');
  });

  test('a holder that thaws does not send what was given up meanwhile', async () => {
    const { enrolled, runner, id } = await connected(cluster.a);
    cluster.a.freeze();
    expect((await dispatch(cluster.b, enrolled, { id })).body.status).toBe('unknown');
    cluster.a.thaw();
    runner.onDispatch = (envelope) => runner.answer(envelope.id, null);
    await until(async () => (await dispatch(cluster.b, enrolled)).body.status === 'ok', 'it to serve again');
    expect(runner.dispatches.map(({ envelope }) => envelope.id)).not.toContain(id);
  });

  test('a draining replica sends an idle runner away, and a busy one once it has answered', async () => {
    const holder = await cluster.add();
    const [idle, busy] = [await connected(holder), await running(cluster.a, holder)];
    holder.signal('SIGTERM');
    expect(await idle.runner.closed).toBe(1012);

    const meanwhile = dispatch(cluster.a, idle.enrolled);
    await join(cluster.b, idle.enrolled);
    expect((await meanwhile).body.status).toBe('ok');

    busy.runner.answer(busy.id, 'done');
    expect([(await busy.answer)?.body.status, await busy.runner.closed]).toEqual(['ok', 1012]);
    expect((await holder.exited).code).toBe(0);
  });

  test('what outlasts the drain is recorded as unknown before the replica exits', async () => {
    const holder = await cluster.add({ FOYER_SHUTDOWN_DRAIN_MS: '300' });
    const { id, answer } = await running(holder, holder);
    expect((await holder.stop()).code).toBe(0);
    expect(await trailOf(cluster, id)).toEqual(['started', 'ended unknown']);
    await answer;
  });

  test.each(['stop', 'freeze'] as const)(
    'without Redis (%s) calls are refused, and a running one still ends',
    async (fault) => {
      const { enrolled, runner, id, answer } = await running(cluster.b, cluster.a);
      const doomed = await connected(cluster.a);
      await cluster.redis[fault]();
      for (const replica of [cluster.a, cluster.b])
        expect((await dispatch(replica, enrolled)).code).toBe('unavailable');
      await expect(join(cluster.b, enrolled)).rejects.toThrow('1013');
      runner.answer(id, 'done');
      expect((await answer)?.body.result).toBe('done');
      expect([await revoke(cluster.b, doomed.enrolled), await doomed.runner.closed]).toEqual([204, 1008]);

      await cluster.heal();
      await cluster.redis.command('FLUSHALL');
      runner.onDispatch = (envelope) => runner.answer(envelope.id, null);
      await until(async () => (await dispatch(cluster.b, enrolled)).body.status === 'ok', 'calls to run again');
      expect(runner.dispatches).toHaveLength(2);
    },
  );

  test('without Postgres calls are refused, and a result is not confirmed until it is stored', async () => {
    const { enrolled, runner, id, answer } = await running(cluster.b, cluster.a);
    await cluster.postgres.stop();
    const refused = randomUUID();
    expect((await dispatch(cluster.b, enrolled, { id: refused })).code).toBe('unavailable');
    for (const route of ['/runners', '/grants', '/approvals', '/dispatches'])
      expect((await admin(cluster.a, route)).code).toBe('unavailable');
    runner.answer(id, 'done');
    const confirmed = runner.pong();
    expect((await answer)?.body.result).toBe('done');
    await untilReady([cluster.a], ['postgres']);
    expect(runner.messages.map(({ type }) => type)).toEqual(['joined', 'dispatch']);

    await cluster.postgres.start();
    await confirmed;
    await untilStatus(cluster.b, id, 'ok');
    runner.answersWith('fine');
    const runs = async () => (await dispatch(cluster.b, enrolled, { id: refused })).body.result === 'fine';
    await until(runs, 'the refused id to run', 30_000);
    expect(runner.dispatches).toHaveLength(2);
  });
});
