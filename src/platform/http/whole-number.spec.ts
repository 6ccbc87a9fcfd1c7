import { expect, test } from '@jest/globals';
import { FieldsPipe } from './body.js';
import { WholeNumber } from './whole-number.js';

class Query {
  @WholeNumber({ maximum: 200, default: 50 }) limit?: string;
}

const read = (limit: unknown) => new FieldsPipe(Query).transform({ limit }).limit;

test.each([undefined, '1', '99', '200'])('%j is taken', (limit) => {
  expect(read(limit)).toBe(limit);
});

test.each([[''], ['0'], ['201'], ['-1'], ['1.5'], ['1e2'], ['07'], [' 7'], [['7']]])('%j is refused', (limit) => {
  expect(() => read(limit)).toThrow('limit must be a whole number from 1 to 200.');
});
