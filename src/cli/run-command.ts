import { StartupError } from '../platform/startup-error.js';

/** Ends the process when the command does. What the user can mend is printed without a stack. */
export async function runCommand(command: () => Promise<unknown>): Promise<never> {
  const fail = (reason: unknown): void => {
    console.error(reason);
    process.exitCode = 1;
  };
  // `console.log` hides a failed write, as to a full disk. A reader such as `head` may leave early.
  let lost: string | undefined;
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => code === 'EPIPE' || (lost ??= code));

  await command().catch((error: unknown) => fail(error instanceof StartupError ? error.message : error));
  // Output to a pipe is written in the background.
  await new Promise((resolve) => process.stdout.write('', resolve));
  if (lost) fail(`The output could not be written (${lost}).`);
  process.exit();
}
