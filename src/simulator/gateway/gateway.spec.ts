import { afterEach, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { rawRequest } from '../../../test/support/raw-request.js';
import { ANN, Client, closeAll, CONVERSATION, http, KEY, start, until } from '../clients.fixture.js';
import { startSimulator } from '../index.js';

afterEach(closeAll);

describe('the socket', () => {
  it('answers bad frames and stays open', async () => {
    const client = await Client.open(await start());
    for (const text of ['{', '{"type":"req","id":1,"method":"connect"}', '{"type":"res","id":"1"}'])
      client.socket.send(text);
    expect((await client.call('health')).error.code).toBe('UNAUTHORIZED');
    expect(client.frames.slice(0, 3)).toMatchObject(Array(3).fill({ id: '', error: { code: 'INVALID_REQUEST' } }));
  });

  it('answers any params without an internal error', async () => {
    const client = await Client.connect(await start());
    const methods = fc.constantFrom('chat.send', 'chat.abort', 'chat.history', 'sessions.list', 'constructor');
    const names = fc.constantFrom('message', 'agentId', 'sessionKey', 'runId', 'limit', 'offset', 'stream');
    const params = fc.dictionary(names, fc.oneof(fc.jsonValue(), fc.constantFrom(KEY, 'support', { toString: 1 })));
    await fc.assert(
      fc.asyncProperty(methods, params, async (method, given) => {
        expect((await client.call(method, given)).error?.code).not.toBe('INTERNAL');
      }),
    );
  });

  it('is not opened by a request that offers h2c', async () => {
    const headers = { connection: 'Upgrade', upgrade: 'h2c' };
    expect((await rawRequest((await start()).url, '/health', { headers })).statusCode).toBe(200);
  });

  it('closes with 1009 above 512 KiB', async () => {
    const client = await Client.connect(await start());
    client.socket.send('x'.repeat(512 * 1024 + 1));
    expect(await client.closed).toBe(1009);
  });

  it('cuts a client that answers no ping', async () => {
    const simulator = await start({ pingIntervalMs: 50 });
    const client = await Client.open(simulator, { autoPong: false });
    expect(await client.closed).toBe(1006);
    await until(() => simulator.openSockets === 0);
  });

  it('drops new frames for a slow reader, the response included', async () => {
    const simulator = await start({ queueFrames: 4 });
    simulator.script((run) => {
      for (let count = 0; count < 300; count++) run.emit('chunk', { content: 'x'.repeat(100_000) });
    });
    const client = await Client.connect(simulator);
    client.socket.pause();
    void client.send();
    await until(() => simulator.history(CONVERSATION).length === 2);
    client.socket.resume();
    client.socket.close();
    await client.closed;
    expect(client.events.length).toBeGreaterThan(4);
    expect(client.events.length).toBeLessThan(300);
    expect(client.frames.filter(({ type }) => type === 'res')).toEqual([client.hello]);
  });

  it('announces a shutdown to everyone, then ends runs without a response', async () => {
    const simulator = await start({ script: (run) => run.hang() });
    const [client, unconnected] = [await Client.connect(simulator), await Client.open(simulator)];
    void client.send();
    await until(() => simulator.runs.length === 1);
    simulator.shutdown(10);
    expect(await Promise.all([client.closed, unconnected.closed])).toEqual([1006, 1006]);
    for (const { frames } of [client, unconnected]) expect(frames.at(-1)).toEqual({ type: 'event', event: 'shutdown' });
    expect(simulator.runs).toEqual([]);
  });
});

describe('connect', () => {
  it.each([
    [{}, {}, { payload: { role: 'operator', user_id: ANN, tenant_slug: 'acme' } }],
    [{}, { token: 'wrong' }, { error: { code: 'UNAUTHORIZED' } }],
    [{}, { token: '' }, { ok: true, payload: { status: 'pending_pairing' } }],
    [{}, { tenant_id: 'other' }, { payload: { tenant_slug: 'acme' } }],
    [{ role: 'admin' }, { tenant_id: 'acme' }, { payload: { role: 'admin', tenant_slug: 'acme' } }],
    [{ role: 'admin' }, { tenant_id: 'other' }, { payload: { tenant_slug: 'master' } }],
    [{ role: 'admin' }, { user_id: 'system' }, { payload: { role: 'owner' } }],
    [{ connectFault: 'pending-pairing' }, {}, { ok: true, payload: { status: 'pending_pairing' } }],
    [{ connectFault: 'tenant-fallback' }, { tenant_id: 'acme' }, { payload: { tenant_slug: 'master' } }],
    [{ connectFault: 'tenant-revoked' }, {}, { error: { code: 'TENANT_ACCESS_REVOKED' } }],
    [{ connectFault: 'bound-user' }, {}, { payload: { user_id: 'key-owner' } }],
  ] as const)('under %j answers %j with %j', async (settings, params, expected) => {
    expect((await Client.connect(await start(settings), params)).hello).toMatchObject(expected);
  });

  it.each([
    [{ connectFault: 'pending-pairing' }, 'UNAUTHORIZED'],
    [{ role: 'viewer' }, 'UNAUTHORIZED'],
    [{ agents: [{ key: 'support', status: 'inactive' }] }, 'NOT_FOUND'],
  ])('under %j refuses a message as %s', async (settings, code) => {
    const client = await Client.connect(await start(settings as object));
    expect((await client.send()).error.code).toBe(code);
  });

  it.each([
    ['operator', ''],
    ['admin', 'Hello'],
  ] as const)("shows another user's %s socket %j", async (role, seen) => {
    const simulator = await start({ role });
    const bob = await Client.connect(simulator, { user_id: 'webchat-bob' });
    await (await Client.connect(simulator)).send();
    await bob.settle();
    expect(bob.streamed).toBe(seen);
  });
});

describe('history', () => {
  it.each([
    ['operator', { error: { code: 'NOT_FOUND' } }, { error: { code: 'UNAUTHORIZED' } }],
    ['admin', { payload: { messages: null } }, { payload: { messages: [{ content: 'hi' }, { content: 'Hello' }] } }],
  ] as const)('answers an %s for an unknown and a foreign session', async (role, unknown, foreign) => {
    const simulator = await start({ role });
    const bob = await Client.connect(simulator, { user_id: 'webchat-bob' });
    expect(await bob.call('chat.history', { sessionKey: KEY })).toMatchObject(unknown);
    await (await Client.connect(simulator)).send();
    expect(await bob.call('chat.history', { sessionKey: KEY })).toMatchObject(foreign);
  });

  it('is seeded, compacted, listed, reset and deleted', async () => {
    const simulator = await start();
    const rows = ['a', 'b', 'c', 'd', 'e', 'f'].map((content) => ({ role: 'user', content }));
    simulator.seedHistory(CONVERSATION, rows);
    const client = await Client.connect(simulator);
    const read = async () => (await client.call('chat.history', { sessionKey: KEY })).payload?.messages;
    expect(await read()).toEqual(rows);
    simulator.compact(CONVERSATION);
    expect(await read()).toEqual(rows.slice(2));
    expect((await client.call('sessions.list')).payload.sessions).toMatchObject([{ key: KEY, messageCount: 4 }]);
    await client.call('sessions.reset', { key: KEY });
    expect(await read()).toEqual([]);
    await client.call('sessions.delete', { key: KEY });
    expect(await read()).toBeUndefined();
  });
});

describe('a minimal gateway', () => {
  it('says only what the contract promises', async () => {
    const simulator = await start({ minimal: true });
    simulator.script((run) => {
      run.chunk('a');
      run.toolCall('search');
    });
    const client = await Client.connect(simulator);
    expect(client.hello.payload).toEqual({});
    expect(Object.keys((await client.send()).payload)).toEqual(['content', 'usage']);
    expect(client.types).toEqual(['run.started', 'chunk', 'tool.call', 'run.completed']);
    expect(client.events[1]).toEqual({ type: 'chunk', sessionKey: KEY, payload: { content: 'a' } });
    expect((await client.call('chat.session.status', { sessionKey: KEY })).error.code).toBe('INVALID_REQUEST');
  });
});

describe('the test controls', () => {
  it('list agents over HTTP for the token alone', async () => {
    const { url, token } = await start();
    const headers = { authorization: `Bearer ${token}`, 'x-goclaw-user-id': 'system' };
    expect((await http(`${url}/v1/agents`, headers)).body.agents).toMatchObject([
      { agent_key: 'support' },
      { agent_key: 'sales' },
    ]);
    expect((await http(`${url}/v1/agents`, { ...headers, authorization: 'Bearer no' })).status).toBe(401);
    expect((await http(`${url}/health`)).body).toEqual({ status: 'ok', protocol: 3 });
  });

  it('inject an outcome a number of times', async () => {
    const simulator = await start();
    simulator.inject('connect', { code: 'RATE_LIMITED', retryAfterMs: 7 }, { times: 1 });
    expect((await Client.connect(simulator)).hello.error).toMatchObject({ retryable: true, retryAfterMs: 7 });
    expect((await Client.connect(simulator)).hello.ok).toBe(true);
  });

  it('record until switched off, and reset', async () => {
    const simulator = await start();
    const client = await Client.connect(simulator);
    await client.send('one');
    simulator.configure({ record: false });
    await client.send('two');
    expect(simulator.records).toMatchObject({
      connects: [{ user_id: ANN }],
      sends: [{ transport: 'websocket', conversationId: CONVERSATION, agent: 'support', message: 'one' }],
    });
    simulator.reset();
    expect([simulator.records.sends, simulator.history(CONVERSATION), simulator.settings.record]).toEqual([
      [],
      [],
      true,
    ]);
  });

  it('name a bad setting', async () => {
    await expect(startSimulator({ role: 'root' as never })).rejects.toThrow('role must be one of');
    await expect(startSimulator({ ccp: { mood: 1 } as never })).rejects.toThrow('mood is not a setting');
  });
});
