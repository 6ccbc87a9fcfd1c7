import { harmless, harmlessJson } from '../terminal-text.js';
import type { AdminFlags } from './admin-command.js';

export type Row = Record<string, string | number | undefined | null>;

/** Prints `value` with `--json`, and otherwise the text for people. Neither can steer a terminal. */
export function print({ json }: AdminFlags, value: unknown, text: () => string): void {
  console.log(json ? harmlessJson(value, 2) : harmless(text()));
}

/** Aligned columns, headed by the rows' keys. */
export function table(rows: Row[], whenEmpty: string): string {
  if (!rows[0]) return whenEmpty;
  const heads = Object.keys(rows[0]);
  const lines = [
    heads.map((head) => head.toUpperCase()),
    ...rows.map((row) => heads.map((head) => String(row[head] ?? '-').replace(/\s/g, ' '))),
  ];
  const widths = heads.map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)));
  const align = (cells: string[]): string => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return lines.map((cells) => align(cells).trimEnd()).join('\n');
}
