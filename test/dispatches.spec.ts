import { createHmac, randomUUID } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { admin } from './audit-support.js';
import { ADMIN, dispatch, enrol, hold, revoke, rowsOf, trailOf, untilStatus, useRunners } from './runners-support.js';
import { nestedJson } from './support/arbitraries.js';
import { ORDERS } from './support/bare-runner.js';
import { useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { atOnce } from './support/turns.js';
import { until } from './support/until.js';

describeWith(['redis', 'postgres'], 'dispatches, on two replicas', () => {
  const cluster = useCluster({ ...ADMIN, FOYER_DISPATCH_TIMEOUT_MS: '120000' });
  const join = useRunners();

  async function connected(changes?: object) {
    const enrolled = await enrol(cluster.a);
    return { enrolled, runner: await join(cluster.a, enrolled, changes), id: randomUUID() };
  }

  describe('a dispatch', () => {
    test('is signed, runs once however it is repeated, and leaves nothing readable', async () => {
      const { enrolled, runner, id } = await connected();
      const request = { id, args: { id: 'private-order' } };
      runner.onDispatch = () => setTimeout(() => runner.answer(id, 'private-result'), 200);
      const answers = await atOnce(6, (index) => dispatch(index % 2 ? cluster.a : cluster.b, enrolled, request));
      runner.vanish();
      answers.push(await dispatch(cluster.b, enrolled, request));
      for (const { body } of answers) expect(body).toEqual({ id, status: 'ok', result: 'private-result' });
      expect((await dispatch(cluster.b, enrolled, { id })).code).toBe('request_conflict');

      expect(runner.dispatches).toHaveLength(1);
      const [{ envelope, sig }] = runner.dispatches;
      const canonical = JSON.stringify(envelope, Object.keys(envelope).toSorted());
      expect(sig).toBe(createHmac('sha256', enrolled.signingSecret).update(canonical).digest('hex'));
      expect(await trailOf(cluster, id)).toEqual(['started', 'ended ok']);
      expect((await rowsOf(cluster, id)).map(({ actor }) => actor)).toEqual(['ops', 'ops']);
      const stored = (await cluster.postgres.dump()) + cluster.a.log() + cluster.b.log();
      expect(stored).not.toMatch(new RegExp(`private-|${enrolled.joinToken}|${enrolled.signingSecret}`));
    });

    test.each([
      [{ args: { id: 8 } }, 'invalid_args'],
      [{ args: { id: '7', deep: JSON.parse(nestedJson(100)) } }, 'invalid_args'],
      [{ capability: 'orders.drop' }, 'not_found'],
      [{ environment: 'test' }, 'not_found'],
      [{ id: 'two words' }, 'bad_request'],
      [{ id: `${randomUUID()}.1.1.call-1` }, 'bad_request'],
    ])('with bad input %# is refused, and runs nothing', async (fields, code) => {
      const { enrolled, runner } = await connected();
      expect((await dispatch(cluster.b, enrolled, fields)).code).toBe(code);
      await runner.pong();
      expect(runner.dispatches).toEqual([]);
    });

    test("is refused when the runner's pattern would take for ever", async () => {
      const params = { properties: { id: { pattern: '^(a+)+$' } } };
      const { enrolled } = await connected({ connectors: [{ ...ORDERS, params }] });
      const { body } = await dispatch(cluster.b, enrolled, { args: { id: `${'a'.repeat(60)}!` } });
      expect(body.error.message).toContain('could not be checked');
    });

    test('goes only to a runner whose schema it was checked against', async () => {
      const { enrolled, runner: older } = await connected();
      const other = await enrol(cluster.a, enrolled.project);
      const newer = await join(cluster.b, other, { connectors: [{ ...ORDERS, params: {} }] });
      await atOnce(16, () => dispatch(cluster.a, enrolled, { args: {} }));
      expect([older, newer].map(({ dispatches }) => dispatches.length)).toEqual([0, 16]);
    });

    test('to a runner that is away runs nothing, and its id can be used again', async () => {
      const { enrolled, runner, id } = await connected();
      runner.socket.close();
      await until(async () => !(await admin(cluster.b, '/runners')).body.runners.at(-1).online, 'its leaving');
      expect((await dispatch(cluster.b, enrolled, { id })).code).toBe('runner_offline');
      await join(cluster.a, enrolled);
      expect((await dispatch(cluster.b, enrolled, { id })).body.status).toBe('ok');
    });

    test('its audit row precedes it, and its receipt outlives its runner', async () => {
      const { enrolled, runner, id } = await connected();
      const running = dispatch(cluster.b, enrolled, { id });
      await hold(runner).asked(id);
      const details = { capability: 'orders.get', environment: 'prod', effect: 'read', runnerId: enrolled.runnerId };
      expect(await rowsOf(cluster, id)).toMatchObject([{ type: 'dispatch.started', actor: 'ops', details }]);
      runner.answer(id, 42);
      await running;
      await revoke(cluster.a, enrolled);
      expect((await dispatch(cluster.a, enrolled, { id })).body).toEqual({ id, status: 'ok', result: 42 });
    });

    test('`ok` decides, and a failure without words is given some', async () => {
      const { enrolled, runner } = await connected();
      runner.onDispatch = ({ id }) => runner.send({ type: 'result', id, ok: false, result: 'fine' });
      const { body } = await dispatch(cluster.b, enrolled);
      expect(body).toEqual({ id: body.id, status: 'error', error: { message: 'The runner gave no reason.' } });
    });

    test('a full runner declines, and another takes the call', async () => {
      const { enrolled, runner, id } = await connected();
      hold(runner);
      const running = Array.from({ length: 256 }, () => dispatch(cluster.b, enrolled));
      await until(() => runner.dispatches.length === 256, 'it to be full', 50_000);
      expect((await dispatch(cluster.b, enrolled, { id })).code).toBe('runner_offline');
      expect(await trailOf(cluster, id)).toEqual(['started', 'ended not_sent']);

      const other = await enrol(cluster.a, enrolled.project);
      await join(cluster.b, other);
      expect((await dispatch(cluster.b, enrolled, { id })).body.status).toBe('ok');
      expect((await rowsOf(cluster, id)).at(-1).details.runnerId).toBe(other.runnerId);
      for (const { envelope } of runner.dispatches) runner.answer(envelope.id, null);
      await Promise.all(running);
    }, 120_000);
  });

  describe('an unknown outcome', () => {
    async function lost() {
      const { enrolled, runner, id } = await connected();
      runner.onDispatch = () => runner.vanish();
      expect((await dispatch(cluster.b, enrolled, { id })).body.status).toBe('unknown');
      return { enrolled, id };
    }

    test("is what the asked replica's time-out gives", async () => {
      const hasty = await cluster.add({ FOYER_DISPATCH_TIMEOUT_MS: '1000' });
      const { enrolled, runner } = await connected();
      hold(runner);
      const error = { message: expect.stringContaining('in time') };
      expect((await dispatch(hasty, enrolled)).body).toMatchObject({ status: 'unknown', error });
    });

    test("is not sent again, and no result but its own runner's first settles it", async () => {
      const { enrolled, id } = await lost();
      const again = await join(cluster.b, enrolled);
      const stranger = await join(cluster.a, await enrol(cluster.a, enrolled.project));
      stranger.answer(id, 'forged');
      await stranger.pong();
      expect((await dispatch(cluster.b, enrolled, { id })).body.status).toBe('unknown');
      for (const result of ['late', 'later']) {
        again.answer(id, result);
        await again.pong();
      }
      expect((await dispatch(cluster.b, enrolled, { id })).body).toMatchObject({ status: 'ok', result: 'late' });
      expect([...again.dispatches, ...stranger.dispatches]).toEqual([]);
      expect(await trailOf(cluster, id)).toEqual(['started', 'ended unknown', 'settled ok']);
    });

    test('is listed for an operator, whose word is final', async () => {
      const [first, second] = [await lost(), await lost()];
      const page = async (query = '') => (await admin(cluster.a, `/dispatches?status=unknown&limit=1${query}`)).body;
      expect(await page()).toMatchObject({
        dispatches: [{ id: second.id, args: { id: '7' }, asker: { actor: 'ops' } }],
        next: second.id,
      });

      const settle = (status: string) =>
        admin(cluster.a, `/dispatches/${second.id}/settle`, { body: { status, note: 'No trace' } });
      expect((await settle('unknown')).status).toBe(400);
      expect((await settle('error')).body).toEqual({ id: second.id, status: 'error', error: { message: 'No trace' } });
      expect((await settle('ok')).code).toBe('request_conflict');
      expect((await page(`&before=${second.id}`)).dispatches).toMatchObject([{ id: first.id }]);

      const back = await join(cluster.b, second.enrolled);
      back.answer(second.id, 'late');
      await back.pong();
      await untilStatus(cluster.b, second.id, 'error');
      expect((await rowsOf(cluster, second.id)).at(-1).details).toMatchObject({ status: 'error', settledBy: 'ops' });
    });
  });
});
