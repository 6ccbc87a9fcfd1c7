import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { connect as connectTcp } from 'node:net';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from '@jest/globals';
import { WebSocketServer } from 'ws';
import { AgentClient, startBridge } from '../src/clients/bridge/index.js';
import { answerBridge } from '../src/clients/browser/local-agents/answer-bridge.js';
import { randomBase64url } from '../src/protocol/bridge/base64url.js';
import { Cipher, contentOf, MAX_MESSAGE_BYTES } from '../src/protocol/bridge/envelope.js';
import { type Grant, hostOf, pathOf } from '../src/protocol/bridge/grant.js';
import { greetBridge } from '../src/protocol/bridge/handshake.js';
import { call, dial, failing, resultOf, useAgents } from './agent-support.js';
import { isListening, LOOPBACK } from './support/ports.js';
import { rawRequest } from './support/raw-request.js';
import { until } from './support/until.js';

const setUp = useAgents();
const hello = () => ({ type: 'hello', challenge: randomBase64url(32) }) as const;

async function post(grant: Grant, body: unknown, headers = {}, path = pathOf(grant, 'requests')) {
  const response = await rawRequest(`http://${hostOf(grant)}`, path, { json: body, headers });
  const { error } = (await json(response)) as any;
  return [response.statusCode, error?.code];
}

/** Announces a body, and sends none of it. */
async function stall(grant: Grant, length: number) {
  const headers = { 'content-type': 'application/json', 'content-length': length, expect: '100-continue' };
  const url = `http://${hostOf(grant)}${pathOf(grant, 'requests')}`;
  const request = httpRequest(url, { method: 'POST', headers, agent: false }).on('error', () => {});
  const status = new Promise((resolve) => request.on('response', ({ statusCode }) => resolve(statusCode)));
  await once(request, 'continue');
  return { request, status };
}

describe('the bridge', () => {
  test('listens on 127.0.0.1 and on its own port, or not at all', async () => {
    const { grant } = await setUp();
    expect(await isListening(grant.port, '127.0.0.2')).toBe(false);
    await expect(startBridge(grant)).rejects.toMatchObject({ code: 'EADDRINUSE' });
  });

  test('refuses a request with an Origin, or a foreign Host or path', async () => {
    const { grant, cipher, runs } = await setUp();
    const envelope = await cipher.seal('request', 'id', call('count'));
    for (const origin of [grant.origin, 'null', '']) {
      expect(await post(grant, envelope, { origin })).toEqual([403, 'origin_refused']);
    }
    expect(await post(grant, envelope, { host: `localhost:${grant.port}` })).toEqual([403, 'wrong_host']);
    expect(await post(grant, envelope, {}, `${pathOf(grant, 'requests')}?`)).toEqual([404, 'wrong_grant']);
    expect(await post(grant, envelope, { 'content-type': 'text/plain' })).toEqual([400, 'bad_request']);
    expect(runs).toEqual([]);
    expect(await post(grant, envelope)).toEqual([200, undefined]);
  });

  test('answers a request that offers h2c as any other', async () => {
    const { grant, cipher, runs } = await setUp();
    const envelope = await cipher.seal('request', 'id', call('count'));
    expect(await post(grant, envelope, { connection: 'Upgrade', upgrade: 'h2c' })).toEqual([200, undefined]);
    expect(runs).toHaveLength(1);
  });

  test('refuses a socket from a foreign Origin, Host or path', async () => {
    const { grant } = await setUp();
    await expect(dial(grant, { origin: `${grant.origin}.example` })).rejects.toThrow('403');
    await expect(dial(grant, { host: `shop.example:${grant.port}` })).rejects.toThrow('403');
    await expect(dial(grant, {}, pathOf({ ...grant, agentId: 'other' }, 'app'))).rejects.toThrow('404');
  });

  test("forwards nothing tampered with, reflected or under another agent's key, and no plaintext", async () => {
    const { grant, cipher, page, client } = await setUp();
    const frames: string[] = [];
    page!.socket.on('message', (data: Buffer) => frames.push(data.toString()));
    const envelope = await cipher.seal('request', 'id', call('count'));
    for (const bad of [{ ...envelope, requestId: 'other' }, await cipher.seal('response', 'id', call('count')), []]) {
      expect(await post(grant, bad)).toEqual([401, 'bad_envelope']);
    }
    const stranger = await AgentClient.create({ ...grant, key: randomBase64url(32) });
    await expect(stranger.request(call('count'))).rejects.toMatchObject({ code: 'bad_envelope' });
    expect(frames).toEqual([]);
    await client.request(call('count', { note: 'private words' }));
    expect(frames).toEqual([expect.not.stringContaining('private words')]);
  });

  test('queues nothing for a page that is away', async () => {
    const { client, serve, connect, runs } = await setUp({ bridged: false });
    await expect(client.request(call('count'))).rejects.toMatchObject({ code: 'bridge_offline' });
    await serve();
    await expect(client.request(call('count'), { requestId: 'a' })).rejects.toMatchObject({ code: 'page_offline' });
    await connect();
    expect(await client.request(resultOf('a'))).toMatchObject(failing('result_unknown'));
    expect(runs).toEqual([]);
  });

  test('loses the response in a restart, which the page then has', async () => {
    const { client, bridge, serve, connect, runs, questions } = await setUp();
    const lost = client.request(call('pay'), { requestId: 'a' }).catch((error) => error);
    await until(() => questions[0], 'the question');
    await bridge!.close();
    expect(await lost).toMatchObject({ code: 'response_lost', requestId: 'a', next: expect.stringMatching(/same id/) });
    questions[0]!();
    await serve();
    await connect();
    expect(await client.request(call('pay'), { requestId: 'a' })).toMatchObject({ ok: true, receipt: 'saved' });
    expect(runs).toHaveLength(1);
  });

  test('goes over to the latest page that proves itself', async () => {
    const { page, connect, client } = await setUp();
    await connect();
    await page!.closed;
    expect(await client.request(call('count'))).toMatchObject({ ok: true });
  });
});

describe('the handshake', () => {
  test('admits no replayed proof, no reflected one and no other key, and the page stays', async () => {
    const { grant, cipher, connect, client } = await setUp();
    const first = await dial(grant);
    const sent: any[] = [];
    const tapped = { next: () => first.wire.next(), send: (frame: any) => sent.push(frame) && first.wire.send(frame) };
    expect(await greetBridge(cipher, tapped)).toBe(true);
    await connect();

    const other = await Cipher.create({ ...grant, key: randomBase64url(32) });
    const proofs = [
      async () => sent[1].envelope,
      async (theirs: unknown) => theirs,
      async (theirs: unknown) =>
        other.seal('app-proof', 'handshake', contentOf((await cipher.open('bridge-proof', theirs))!)),
    ];
    for (const proof of proofs) {
      const { wire, closed } = await dial(grant);
      wire.send(sent[0]);
      wire.send({ type: 'app-proof', envelope: await proof((await wire.next()).envelope) });
      expect(await wire.next()).toEqual({});
      await closed;
    }
    expect(await client.request(call('count'))).toMatchObject({ ok: true });
  });

  test("gives no proof to a listener that replays the bridge's", async () => {
    const { grant, cipher, endpoint, bridge, later } = await setUp();
    const earlier = await dial(grant);
    earlier.wire.send(hello());
    const recorded = await earlier.wire.next();
    await bridge!.close();

    const heard: string[] = [];
    const impostor = new WebSocketServer({ host: LOOPBACK, port: grant.port }).on('connection', (socket) =>
      socket.on('message', (data: Buffer) => {
        heard.push(JSON.parse(data.toString()).type);
        for (const frame of [recorded, { type: 'ready' }]) socket.send(JSON.stringify(frame));
      }),
    );
    later(() => impostor.close());
    await once(impostor, 'listening');
    const { wire, closed } = await dial(grant);
    expect(await answerBridge(wire, { cipher, endpoint, onReady: () => heard.push('ready') })).toBe(false);
    await closed;
    expect(heard).toEqual(['hello']);
  });
});

describe("the bridge's bounds", () => {
  test('on messages', async () => {
    const { grant, client, page } = await setUp();
    expect(await (await stall(grant, MAX_MESSAGE_BYTES + 1)).status).toBe(413);
    await expect(client.request('x'.repeat(2 ** 24))).rejects.toMatchObject({ code: 'too_large' });
    page!.socket.send('x'.repeat(MAX_MESSAGE_BYTES + 1));
    await page!.closed;
  });

  test('on sockets that have proved nothing, and on what they send', async () => {
    const { grant } = await setUp();
    const strangers = await Promise.all([dial(grant), dial(grant), dial(grant), dial(grant)]);
    await expect(dial(grant)).rejects.toThrow('429');
    strangers[0].socket.send('x'.repeat(5000), { fin: false });
    await until(() => dial(grant), 'room for another', 5000);
  });

  test('on connections', async () => {
    const { grant, serve } = await setUp({ bridged: false });
    await serve({ limits: { connections: 1 } });
    await stall(grant, 10);
    await expect(once(connectTcp(grant.port, LOOPBACK).resume(), 'close')).resolves.toBeDefined();
  });

  test.each([{ uploads: 1 }, { bufferedBytes: 1000 }])('on %j, until the upload is given up', async (limits) => {
    const { grant, serve, connect, client } = await setUp({ bridged: false });
    await serve({ limits });
    await connect();
    const { request } = await stall(grant, 990);
    await expect(client.request(call('count'))).rejects.toMatchObject({ code: 'bridge_busy' });
    request.destroy();
    await until(() => client.request(call('count')), 'the room to be given back');
    for (let round = 0; round < 20; round++) expect(await client.request(call('count'))).toMatchObject({ ok: true });
  });

  test('on what a frozen page has not read', async () => {
    const { serve, connect, client } = await setUp({ bridged: false });
    await serve({ limits: { responseMs: 1 } });
    (await connect()).socket.pause();
    const codes: string[] = [];
    while (codes.length < 3) codes.push(await client.request('x'.repeat(15 * 2 ** 20)).catch(({ code }) => code));
    expect(codes).toEqual(['response_timeout', 'response_timeout', 'bridge_busy']);
  });

  test('on the time of an upload', async () => {
    const { grant, serve } = await setUp({ bridged: false });
    await serve({ limits: { transferMs: 200 } });
    expect(await (await stall(grant, 10)).status).toBe(408);
  });

  test('on pending responses, and on the wait for one', async () => {
    const { serve, connect, client, questions } = await setUp({ bridged: false });
    await serve({ limits: { pending: 1, responseMs: 3000 } });
    await connect();
    const waiting = client.request(call('pay')).catch((error) => error);
    await until(() => questions[0], 'the question');
    await expect(client.request(call('count'))).rejects.toMatchObject({ code: 'bridge_busy' });
    expect(await waiting).toMatchObject({ code: 'response_timeout' });
    expect(await client.request(call('count'))).toMatchObject({ ok: true });
  });
});

test("a client takes neither its own request nor another's response for the answer, and sends once", async () => {
  const { grant, cipher, client, later } = await setUp({ bridged: false });
  const answers = [
    (request: unknown) => request,
    () => cipher.seal('response', 'another', { ok: true }),
    () => cipher.seal('response', 'a', { ok: true, artifacts: [{ name: '../up', mediaType: 'text/plain', text: '' }] }),
  ];
  let requests = 0;
  const impostor = createServer((request, response) => {
    void json(request).then(async (body) => response.end(JSON.stringify(await answers[requests++]!(body))));
  });
  later(() => impostor.close().closeAllConnections());
  await once(impostor.listen(grant.port, LOOPBACK), 'listening');
  for (const _ of answers) {
    await expect(client.request({ ok: true }, { requestId: 'a' })).rejects.toMatchObject({ code: 'bad_response' });
  }
  expect(requests).toBe(answers.length);
});
