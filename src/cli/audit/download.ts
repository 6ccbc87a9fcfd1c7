import { createWriteStream, existsSync, rmSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { StartupError } from '../../platform/startup-error.js';
import { harmless } from '../terminal-text.js';
import { Progress } from './progress.js';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Copies an export to a new file that only its owner can read, or else to standard output. */
export async function download(open: () => Promise<Readable>, file: string | undefined): Promise<void> {
  if (file !== undefined && existsSync(file)) throw new StartupError(`${file} exists already, and was left as it is.`);
  const source = await open();
  await (file === undefined ? toOutput(source) : toFile(source, file)).catch(
    ({ code, message }: NodeJS.ErrnoException) => {
      // A reader such as `head` has had enough.
      if (code !== 'EPIPE') throw new StartupError(`The export did not finish: ${message}`);
    },
  );
}

function toOutput(source: Readable): Promise<void> {
  return pipeline(process.stdout.isTTY ? asHarmlessText(source) : source, process.stdout, { end: false });
}

async function* asHarmlessText(source: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const bytes of source) yield harmless(decoder.decode(bytes, { stream: true }));
}

async function toFile(source: Readable, file: string): Promise<void> {
  const [partial, progress] = [`${file}.${process.pid}.partial`, new Progress()];
  const target = createWriteStream(partial, { mode: 0o600 });
  target.on('drain', () => progress.show(`${(target.bytesWritten / 1e6).toFixed(1)} MB`));
  // A signal ends the process without running `finally`.
  const abandon = (signal: NodeJS.Signals): void => {
    progress.clear();
    rmSync(partial, { force: true });
    process.kill(process.pid, signal);
  };
  for (const signal of ENDING_SIGNALS) process.once(signal, abandon);
  try {
    await pipeline(source, target);
    await rename(partial, file);
  } finally {
    progress.clear();
    await rm(partial, { force: true });
  }
  console.error(harmless(`Wrote ${file}.`));
}
