import { harmless } from '../terminal-text.js';

type Stream = NodeJS.WriteStream;

/** Answers go to standard output, and all else to standard error. Whatever it is given is shown as text. */
export class Screen {
  /** The stream whose last line is unfinished. */
  private midLine?: Stream;

  say(text: string): void {
    this.write(process.stdout, text);
  }

  /** Dimmed. */
  murmur(text: string): void {
    this.write(process.stderr, text, true);
  }

  /** Dimmed, on a line of its own. */
  note(line: string): void {
    this.endLine();
    this.murmur(`${line}\n`);
  }

  complain(line: string): void {
    this.endLine();
    this.write(process.stderr, `${line}\n`);
  }

  endLine(): void {
    this.midLine?.write('\n');
    this.midLine = undefined;
  }

  private write(stream: Stream, unsafe: string, dim = false): void {
    const text = harmless(unsafe);
    if (!text) return;
    if (this.midLine !== stream) this.endLine();
    stream.write(dim && stream.isTTY && stream.hasColors() ? `\x1b[2m${text}\x1b[22m` : text);
    this.midLine = text.endsWith('\n') ? undefined : stream;
  }
}
