import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { exactText } from './exact-text.js';

it('loses nothing of a value', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      expect(JSON.stringify(JSON.parse(exactText(value).join('')))).toBe(JSON.stringify(value));
    }),
  );
});

it.each(['\u202e', '\u2066', '\u200b', '\u00a0', '\u00ad', '\u3164', '\ufe0f', '\u2028', '\u0085', '\u{e0041}'])(
  'marks %j',
  (unseen) => {
    expect(exactText(`é 日${unseen}b`)).toEqual(['"é 日', expect.stringMatching(/^(\\u[\da-f]{4})+$/), 'b"']);
  },
);
