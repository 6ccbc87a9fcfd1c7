import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { expect, test } from '@jest/globals';
import { WebSocket, WebSocketServer } from 'ws';
import { GatewaySocket } from './gateway-socket.js';

test('a socket agrees to pause after a few frames, but not after one, or a flood', async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const ws = new WebSocket(`ws://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const socket = new GatewaySocket(ws, () => undefined);
  const [[gateway]] = await Promise.all([once(server, 'connection'), once(ws, 'open')]);
  async function pausesAfter(...lengths: number[]) {
    socket.resume();
    for (const length of lengths) {
      gateway.send(' '.repeat(length));
      await once(ws, 'message');
    }
    return socket.pause();
  }

  try {
    expect(await pausesAfter(400, 400)).toBe(true);
    expect(await pausesAfter(400)).toBe(false);
    expect(await pausesAfter(40_000, 40_000)).toBe(false);
    expect(await pausesAfter(400, 400)).toBe(true);
    expect(await pausesAfter()).toBe(false);
  } finally {
    ws.terminate();
    server.close();
  }
});
