import { randomUUID } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from '@jest/globals';
import { verifyEnvelope } from '../src/protocol/runner/signature.js';
import { admin } from './audit-support.js';
import { ADMIN, dispatch, enrol, hold, revoke, useRunners } from './runners-support.js';
import { nestedJson } from './support/arbitraries.js';
import { BareRunner, type Enrolment, joinOf, ORDERS } from './support/bare-runner.js';
import { useCluster } from './support/cluster.js';
import { describeWith } from './support/describe-with.js';
import { rawRequest } from './support/raw-request.js';
import { ADMIN_TOKEN } from './support/sign-in.js';
import { until } from './support/until.js';

describeWith(['redis', 'postgres'], 'runners, on two replicas', () => {
  const cluster = useCluster(ADMIN);
  const join = useRunners();

  async function connected(changes?: object) {
    const enrolled = await enrol(cluster.a);
    return { enrolled, runner: await join(cluster.a, enrolled, changes), id: randomUUID() };
  }

  async function listed({ runnerId }: Enrolment) {
    return (await admin(cluster.b, '/runners')).body.runners.find((runner: any) => runner.runnerId === runnerId);
  }

  async function answerTo(first: string) {
    const runner = await BareRunner.dial(cluster.a);
    runner.socket.send(first);
    return { code: await runner.closed, reason: runner.messages[0]?.reason };
  }

  describe('enrolment', () => {
    test.each([
      [{ name: ' ', projects: ['shop'] }, /name/],
      [{ name: 'a\u0000', projects: ['shop'] }, /name/],
      [{ name: 'a', projects: 'shop' }, /projects/],
      [{ name: 'a', projects: [] }, /projects/],
      [{ name: 'a', projects: ['a shop'] }, /projects/],
    ])('refuses %j', async (body, fault) => {
      const answer = await admin(cluster.a, '/runners', { body });
      expect([answer.status, answer.body.error.message]).toEqual([400, expect.stringMatching(fault)]);
    });

    test('lists a runner as online, and keeps its capabilities when it has gone', async () => {
      const { enrolled, runner } = await connected({ context: 'Lamps\u0000 \ud83d' });
      const offer = { project: enrolled.project, capability: 'orders.get', environments: ['prod'], effect: 'read' };
      expect(await listed(enrolled)).toMatchObject({ online: true, sessions: 1, capabilities: [offer] });

      runner.socket.close();
      await until(async () => !(await listed(enrolled)).online, 'it to be offline');
      expect((await admin(cluster.b, '/capabilities')).body.capabilities).toContainEqual(
        expect.objectContaining({ project: enrolled.project, params: ORDERS.params, context: 'Lamps\ufffd \ufffd' }),
      );
    });

    test('rotating disconnects, and only the new credentials work', async () => {
      const { enrolled, runner } = await connected();
      const { body } = await admin(cluster.b, `/runners/${enrolled.runnerId}/rotate`, { body: {} });
      expect(await runner.closed).toBe(1008);
      await expect(join(cluster.a, enrolled)).rejects.toThrow('token is wrong');

      const renewed = await join(cluster.a, { ...enrolled, ...body });
      await dispatch(cluster.b, enrolled);
      const { envelope, sig } = renewed.dispatches[0]!;
      expect([body, enrolled].map(({ signingSecret }) => verifyEnvelope(envelope, sig, signingSecret))).toEqual([
        true,
        false,
      ]);
    });

    test('revoking disconnects, withdraws the capabilities and is audited', async () => {
      const { enrolled, runner, id } = await connected();
      const running = dispatch(cluster.b, enrolled, { id });
      await hold(runner).asked(id);
      expect([await revoke(cluster.b, enrolled), await revoke(cluster.b, enrolled)]).toEqual([204, 404]);
      expect([await runner.closed, (await running).body.status]).toEqual([1008, 'unknown']);
      expect((await dispatch(cluster.a, enrolled)).status).toBe(404);
      await expect(join(cluster.a, enrolled)).rejects.toThrow('revoked');

      const sql = `SELECT type, actor FROM audit_events WHERE type LIKE 'runner.%' AND details->>'runnerId' = $1 ORDER BY at`;
      await until(async () => (await cluster.postgres.query(sql, [enrolled.runnerId])).length === 3, 'the rows');
      expect(await cluster.postgres.query(sql, [enrolled.runnerId])).toEqual([
        { type: 'runner.enrolled', actor: 'ops' },
        { type: 'runner.joined', actor: null },
        { type: 'runner.revoked', actor: 'ops' },
      ]);
    });
  });

  describe('joining', () => {
    test('gets one reason for a wrong id and a wrong token, and a clear one for anything else', async () => {
      const enrolled = await enrol(cluster.a);
      const reasonFor = async (changes: object) =>
        (await answerTo(JSON.stringify({ ...joinOf(enrolled), ...changes }))).reason;
      expect(await reasonFor({ joinToken: 'wrong' })).toContain('token is wrong');
      expect(await reasonFor({ runnerId: '\0' })).toBe(await reasonFor({ joinToken: 'wrong' }));
      expect(await reasonFor({ protocolVersion: 2 })).toContain('version 3');
    });

    test.each([
      [{ slug: 'foreign' }, 'not for foreign'],
      [{ connectors: [ORDERS, ORDERS] }, 'orders.get is announced twice'],
      [{ environments: ['prod', 'prod'] }, 'prod is announced twice'],
      [{ connectors: [{ ...ORDERS, name: 'a/b' }] }, 'name of each capability'],
      [{ connectors: Array(1001).fill(ORDERS) }, 'at most 1000'],
      [{ context: 'x'.repeat(64_001) }, 'at most 64000'],
    ])('rejects a faulty catalogue (%#)', async (changes, reason) => {
      await expect(connected(changes)).rejects.toThrow(reason);
    });

    test.each([
      ['{"type":"result","id":"a","ok":true}', 'must be join'],
      ['{"type":"ping"}', 'must be join'],
      ['hello', 'must be JSON'],
      [nestedJson(50_000), 'nest at most'],
    ])('acts on nothing before a join (%#)', async (first, reason) => {
      expect(await answerTo(first)).toEqual({ code: 1008, reason: expect.stringContaining(reason) });
    });

    test('is bounded in size, rate and time before it is authenticated', async () => {
      const strict = await cluster.add({ FOYER_LIMIT_RUNNER_JOINS: '2/600', FOYER_REDIS_PREFIX: 'strict' });
      const silent = await BareRunner.dial(strict);
      const large = await BareRunner.join(strict, { type: 'join', padding: 'x'.repeat(2 * 1024 * 1024) });
      const third = await BareRunner.join(strict, joinOf(await enrol(cluster.a)));
      expect([1009, 1006]).toContain(await large.closed);
      expect([await third.closed, await silent.closed, third.messages]).toEqual([1013, 1013, []]);
    });

    test('a second join ends the session', async () => {
      const { enrolled, runner } = await connected();
      runner.send(joinOf(enrolled));
      expect(await runner.closed).toBe(1008);
    });

    test('when silent connections fill their memory, the oldest go and a runner still joins', async () => {
      const hoarders: BareRunner[] = [];
      while (hoarders.length < 70) {
        hoarders.push(await BareRunner.dial(cluster.a));
        await new Promise((sent) => hoarders.at(-1)!.socket.send(Buffer.alloc(1_000_000), { fin: false }, sent));
      }
      // The others are closed properly, when their time is up.
      expect(await Promise.race(hoarders.map(({ closed }) => closed))).toBe(1006);
      await (await connected()).runner.pong();
      for (const { socket } of hoarders) socket.terminate();
    });

    test('during a rollout the newer session takes the new work, while the older finishes its own', async () => {
      const { enrolled, runner: older, id } = await connected();
      const running = dispatch(cluster.b, enrolled, { id });
      await hold(older).asked(id);
      (await join(cluster.b, enrolled)).answersWith('newer');
      expect((await dispatch(cluster.b, enrolled)).body.result).toBe('newer');
      older.answer(id, 'older');
      expect((await running).body.result).toBe('older');
      older.vanish();
      await older.closed;
      expect((await dispatch(cluster.a, enrolled)).body.result).toBe('newer');
    });

    test('after a failed rollout the older session serves again, under its own schema', async () => {
      const { enrolled, runner: older } = await connected();
      const newer = await join(cluster.b, enrolled, { connectors: [{ ...ORDERS, params: { required: ['sku'] } }] });
      expect((await dispatch(cluster.a, enrolled)).code).toBe('invalid_args');
      newer.socket.close();
      await until(async () => (await dispatch(cluster.a, enrolled)).body.status === 'ok', 'the older to serve');
      expect(older.dispatches).toHaveLength(1);
    });

    test('a request that offers another upgrade is answered as usual', async () => {
      const headers = { connection: 'Upgrade', upgrade: 'h2c' };
      const answer = await rawRequest(cluster.a.origin, '/admin/v1/runners', {
        headers: { ...headers, authorization: `Bearer ${ADMIN_TOKEN}` },
        json: { name: 'java', projects: ['shop'] },
      });
      expect(await json(answer)).toHaveProperty('runnerId');
    });
  });
});
