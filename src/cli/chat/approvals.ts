import { createInterface } from 'node:readline';
import type { ChatClient } from '../../clients/browser/chat-client.js';
import { messageOf } from '../../clients/browser/client-error.js';
import type { ApprovalEvent } from '../../protocol/wire.js';
import { exactly } from '../terminal-text.js';
import type { Screen } from './screen.js';

const ENDINGS = { approved: 'Approved.', denied: 'Declined.', expired: 'Nobody decided in time.' };

/** A readline interface is one. */
export interface Asker {
  question(query: string, options: { signal: AbortSignal }, onAnswer: (answer: string) => void): void;
}

/** Reads the terminal only while it has a question, since a job in the background is stopped when it reads. */
export const atTerminal: Asker = {
  question(query, { signal }, onAnswer) {
    const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false, signal });
    lines.question(query, (answer) => {
      lines.close();
      onAnswer(answer);
    });
  },
};

/** Asks the user about one turn's approvals, while its stream goes on: that is what says when a question is over. */
export class ApprovalPrompts {
  private question?: AbortController;

  constructor(
    private readonly client: ChatClient,
    private readonly screen: Screen,
    private readonly asker: Asker,
  ) {}

  hear(event: ApprovalEvent): void {
    const { id, name, description, args, bound, decider, state } = event;
    this.withdraw();
    if (state !== 'pending') return this.screen.note(ENDINGS[state]);
    if (decider === 'operator') return this.screen.note(`${name} waits for an operator's approval.`);
    // On one line each, so that no text can pose as an argument.
    this.screen.complain(`${name} needs your approval: ${description}`.replace(/\s+/g, ' '));
    for (const [key, value] of Object.entries(args)) {
      this.screen.complain(`  ${exactly(key)}: ${bound.includes(key) ? '(from your sign-in)' : exactly(value)}`);
    }
    this.ask(id, (this.question = new AbortController()).signal);
  }

  withdraw(): void {
    this.question?.abort();
  }

  private ask(id: string, signal: AbortSignal): void {
    this.asker.question('Approve? [y/N] ', { signal }, (answer) => {
      this.client.answerApproval(id, /^\s*y(es)?\s*$/i.test(answer), signal).catch((error: unknown) => {
        if (signal.aborted) return;
        this.screen.complain(messageOf(error));
        this.ask(id, signal);
      });
    });
  }
}
