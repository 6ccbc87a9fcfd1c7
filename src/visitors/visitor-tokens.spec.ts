import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { afterEach, expect, jest, test } from '@jest/globals';
import type { Settings } from '../platform/config/settings.js';
import type { Erasures } from './erasures.js';
import { newVisitorId, VisitorTokens } from './visitor-tokens.js';

const settings = { secrets: { current: 'a secret for tests, of more than thirty-two bytes', previous: [] } };

function tokenInUse() {
  const erased = new Set<string>();
  const erasures = { covers: (id: string) => erased.has(id) };
  const tokens = new VisitorTokens(settings as unknown as Settings, erasures as unknown as Erasures);
  const visitor = { id: newVisitorId(), expiresAt: Date.now() + 60_000 };
  const token = tokens.issue(visitor);
  expect(tokens.read(token)).toEqual(visitor);
  return { tokens, token, erase: () => erased.add(visitor.id) };
}

afterEach(() => void jest.useRealTimers());

test('a token in use still expires', () => {
  const { tokens, token } = tokenInUse();
  jest.useFakeTimers({ now: Date.now() + 60_001 });
  expect(tokens.read(token)).toBeUndefined();
});

test('a token in use is void once its visitor is erased', () => {
  const { tokens, token, erase } = tokenInUse();
  erase();
  expect(tokens.read(token)).toBeUndefined();
});

test('a token in use does not keep the header that it was cut from', () => {
  setFlagsFromString('--expose-gc');
  const liveBytes = () => {
    runInNewContext('gc')();
    return process.memoryUsage().heapUsed;
  };
  const { tokens, token } = tokenInUse();
  const before = liveBytes();
  for (let count = 0; count < 1000; count++) {
    const header = `Bearer${' '.repeat(60_000)}${tokens.issue({ id: newVisitorId(), expiresAt: Date.now() + 60_000 })}`;
    tokens.read(/^Bearer +(\S+)$/.exec(header)![1]);
  }
  expect(liveBytes() - before).toBeLessThan(20e6);
  expect(tokens.read(token)).toBeDefined();
});

test('a token in use is no hint, and lends nothing to one like it', () => {
  const { tokens, token } = tokenInUse();
  expect(tokens.read(token, 'reuse')).toBeUndefined();
  expect(tokens.read(token.slice(0, -1))).toBeUndefined();
  expect(tokens.read('')).toBeUndefined();
});
