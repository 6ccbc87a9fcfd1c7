import { expect, test } from '@jest/globals';
import { Allow, IsBoolean, IsIn, IsOptional, IsString, Matches, MaxLength, validateSync } from 'class-validator';
import fc from 'fast-check';
import { quickCheckFor } from './quick-check.js';

class Base {
  @Matches(/\S/) @MaxLength(3) text: unknown;
}

class Fields extends Base {
  @IsOptional() @IsBoolean() flag: unknown;
  @IsOptional() @IsString() @IsIn(['a', 'b']) choice: unknown;
  @Allow() anything: unknown;
}

class List {
  @Matches(/a/, { each: true }) items: unknown;
}

const value = fc.constantFrom(undefined, null, true, 0, '', ' ', 'a', 'c', 'long', [], ['a'], ['c'], {});

test('it agrees with class-validator, on inherited and optional fields too', () => {
  const isValid = quickCheckFor(Fields);
  const verdicts = fc
    .sample(fc.record({ text: value, flag: value, choice: value, anything: value }), 3000)
    .map((given) => {
      const dto = Object.assign(new Fields(), given);
      expect(isValid(dto)).toBe(validateSync(dto).length === 0);
      return isValid(dto);
    });
  expect(new Set(verdicts)).toEqual(new Set([true, false]));
});

test('it vouches for no rule on the items of a list', () => {
  expect(quickCheckFor(List)(Object.assign(new List(), { items: ['a'] }))).toBe(false);
});
