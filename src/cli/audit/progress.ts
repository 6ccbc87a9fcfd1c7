const REDRAW_MS = 200;
const CLEAR_LINE = '\r\x1b[K';

/** One line on standard error that rewrites itself. Only a terminal gets it. */
export class Progress {
  private shownAt = 0;

  show(text: string): void {
    if (!process.stderr.isTTY || Date.now() - this.shownAt < REDRAW_MS) return;
    this.shownAt = Date.now();
    process.stderr.write(CLEAR_LINE + text);
  }

  clear(): void {
    if (this.shownAt > 0) process.stderr.write(CLEAR_LINE);
  }
}
