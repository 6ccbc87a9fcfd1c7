import { expect, test } from '@jest/globals';
import { freshBytes } from './random.js';

test('draws are whole and differ, across many refills', () => {
  const lengths = Array.from({ length: 3000 }, (_, index) => (index === 1000 ? 5000 : 12 + (index % 5)));
  const draws = lengths.map(freshBytes);
  expect(draws.map(({ length }) => length)).toEqual(lengths);
  expect(new Set(draws.map((bytes) => bytes.toString('hex', 0, 12))).size).toBe(draws.length);
});
