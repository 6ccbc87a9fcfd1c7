import { asEscapes, exactText } from '../clients/exact-text.js';

/** Control characters but for tab and line feed, and the marks that reorder a line. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Judges each character alone, so an escape sequence split over two pieces is disarmed too. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, (character) => (character === '\r' ? '' : '\ufffd'));
}

/** It parses back to the value, and cannot steer a terminal. */
export function harmlessJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNSAFE, asEscapes);
}

/** For what a person is asked to approve: JSON in which no character can hide. */
export function exactly(value: unknown): string {
  return exactText(value).join('');
}

export const figure = (count: number): string => count.toLocaleString('en');
export const counted = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
