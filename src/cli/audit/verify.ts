import { createInterface } from 'node:readline';
import { StartupError } from '../../platform/startup-error.js';
import type { ChainFault, ChainReport, ChainVerdict, RowName } from '../../protocol/audit.js';
import { AdminClient } from '../admin/admin-client.js';
import type { AdminFlags } from '../admin/admin-command.js';
import { print } from '../admin/print.js';
import { counted, figure } from '../terminal-text.js';
import { Progress } from './progress.js';

export interface VerifyFlags extends AdminFlags {
  head?: string;
}

const KEPT_HEADS = {
  found: 'The head that you kept is in the chain.',
  expired: 'The head that you kept is older than what retention has removed, so it proves nothing. Keep newer ones.',
  missing: undefined,
};

export async function verify(flags: VerifyFlags): Promise<void> {
  const input = await new AdminClient(flags).stream('/audit/verify', { body: { head: flags.head } });
  const verdict = await lastVerdict(createInterface({ input })).catch(() => undefined);
  if (!verdict) throw new StartupError("The check did not finish. Foyer's log says why.");
  print(flags, verdict, () => describe(verdict));
  if (!verdict.intact) process.exitCode = 2;
}

async function lastVerdict(lines: AsyncIterable<string>): Promise<ChainVerdict | undefined> {
  const line = new Progress();
  try {
    for await (const text of lines) {
      const { progress, verdict } = JSON.parse(text) as ChainReport;
      if (!progress) return verdict;
      line.show(`Checked ${figure(progress.rows)} of about ${counted(progress.of, 'row')}`);
    }
    return undefined;
  } finally {
    line.clear();
  }
}

function describe({ intact, rows, erasedRows, faults, head, keptHead, expiredBefore }: ChainVerdict): string {
  const lines = [
    intact
      ? `The audit log is intact: ${counted(rows, 'row')}, ${erasedRows} of them erased.`
      : 'The audit log is NOT intact.',
    ...faults.map((fault) => `Block ${fault.block}: ${explain(fault)}.`),
    expiredBefore && `Retention has removed rows from before ${expiredBefore}.`,
    keptHead && KEPT_HEADS[keptHead],
    head && `Keep this head away from the database, and give it to the next check with --head:\n${head}`,
  ];
  return lines.filter(Boolean).join('\n');
}

function explain({ kind, row, after }: ChainFault): string {
  const name = (one: RowName | undefined, otherwise: string): string =>
    one ? `row ${one.id} (seq ${one.seq})` : otherwise;
  const here = name(row, 'the end of the log');
  return {
    changed: `${here} was changed`,
    removed: `a row was removed between ${name(after, 'the start of the log')} and ${here}`,
    added: `${here} was added`,
    reordered: `${here} is out of order`,
    false_erasure: `${here} was erased, but not by Foyer`,
    broken_seal: `its seal was changed or removed, at ${here}`,
    cut: 'the head that you kept is not in the chain, so the end was cut off or rewritten',
  }[kind];
}
