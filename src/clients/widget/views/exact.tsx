import type { ComponentChild } from 'preact';
import { exactText } from '../../exact-text.js';

/** As JSON, with a mark on whatever the eye would miss. */
export function exactValue(value: unknown): ComponentChild {
  return exactText(value).map((part, index) => (index % 2 ? <mark>{part}</mark> : part));
}

/** A plain name needs no quotes. */
export function exactName(name: string): ComponentChild {
  return /^[\w.-]+$/.test(name) ? name : exactValue(name);
}
