/** Controls, direction marks, joiners, tags, fillers, the blank Braille cell and every space but the usual one. */
const UNSEEN = /((?:(?! )[\p{C}\p{Z}\p{DI}\u2800])+)/u;

/**
 * A value as JSON, with nothing in it that the eye would miss. Parts at odd positions are the escapes of characters
 * that are invisible or that reorder their neighbours. Joined, the parts parse back to the value.
 */
export function exactText(value: unknown): string[] {
  return JSON.stringify(value)
    .split(UNSEEN)
    .map((part, index) => (index % 2 ? asEscapes(part) : part));
}

/** Every unit as JSON's `\u` escape. */
export function asEscapes(text: string): string {
  return text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
