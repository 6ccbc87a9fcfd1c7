import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { SocketRound } from './socket-round.js';

/** A run that the gateway says is going. `askedWithin` lets time pass, and gives the seconds at which it was asked. */
function running() {
  const asked: number[] = [];
  const ask = async () => {
    asked.push(Date.now());
    return { ok: true, payload: { isRunning: true } };
  };
  const connections: any = { acquire: async () => ({ open: true, send() {}, ask }) };
  const conversation = { caller: { visitorId: 'visitor' }, agent: 'support', id: 'conversation' };
  const request = { conversation, input: { text: 'Hello' }, mayBeBusy: false };
  const round = new SocketRound(connections, request, { opened() {}, progress() {} });
  async function askedWithin(seconds: number) {
    const from = Date.now();
    await jest.advanceTimersByTimeAsync(seconds * 1000);
    return asked.splice(0).map((at) => (at - from) / 1000);
  }
  return { askedWithin, speak: () => round.onEvent({ type: 'chunk', payload: { content: 'a' } }) };
}

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('a silent run is asked after ever more rarely, down to every 30 s', async () => {
  expect(await running().askedWithin(130)).toEqual([5, 15, 35, 65, 95, 125]);
});

test('once it has spoken, its next silence is noticed as soon as the first', async () => {
  const { askedWithin, speak } = running();
  await askedWithin(70);
  speak();
  expect(await askedWithin(40)).toEqual([10, 20, 40]);
});
