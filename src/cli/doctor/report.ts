import type { Finding } from '../../platform/finding.js';
import { redactor } from '../../platform/telemetry/logger.js';
import { print } from '../admin/print.js';
import { harmless } from '../terminal-text.js';

const LABELS = { ok: 'ok', skip: 'skip', warn: 'WARN', fail: 'FAIL' };
const STATUS_WIDTH = 6;
const CHECK_WIDTH = 10;

/** People see each finding as it comes. JSON is one document, at the end. */
export class Report {
  private readonly findings: ({ check: string } & Finding)[] = [];
  private readonly redact: (text: string) => string;

  /** A server that refuses a credential may quote it. */
  constructor(
    private readonly flags: { json?: true },
    secrets: string[],
  ) {
    this.redact = redactor(secrets.filter(Boolean));
  }

  get passed(): boolean {
    return this.count('fail') === 0;
  }

  add(check: string, found: Finding[]): void {
    for (const finding of found) {
      const summary = this.redact(finding.summary).replace(/\s+/g, ' ');
      this.findings.push({ check, ...finding, summary });
      if (this.flags.json) continue;
      console.log(harmless(LABELS[finding.status].padEnd(STATUS_WIDTH) + check.padEnd(CHECK_WIDTH) + summary));
      if ('remedy' in finding) console.log(harmless(`${' '.repeat(STATUS_WIDTH + CHECK_WIDTH)}→ ${finding.remedy}`));
    }
  }

  finish(): void {
    const tally = `${this.count('fail')} failed, ${this.count('warn')} to look at, ${this.count('ok')} fine.`;
    print(this.flags, { ok: this.passed, findings: this.findings }, () => `\n${tally}`);
  }

  private count(status: Finding['status']): number {
    return this.findings.filter((finding) => finding.status === status).length;
  }
}
