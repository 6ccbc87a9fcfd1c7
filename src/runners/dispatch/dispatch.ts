import { cut } from '../../protocol/json.js';
import type { ResultMessage } from '../../protocol/runner/messages.js';
import type { Target } from '../catalogue.js';

export const STATUSES = ['ok', 'error', 'unknown'] as const;
const MAX_ERROR_LENGTH = 2000;

export interface Asker {
  /** The name of the admin token. */
  actor?: string;
  visitorId?: string;
  subjectDigest?: string;
  agent?: string;
  conversationId?: string;
  turnId?: string;
  approvalId?: string;
  /** It goes into the audit row's details, so it must not name a visitor. */
  approvedBy?: string;
}

export interface DispatchRequest extends Target {
  id: string;
  args: unknown;
  asker: Asker;
  /** Of the capability as it was granted. Once that has changed, it is not found. */
  digest?: string;
}

/** A stored format, sealed, under the version of its receipt. */
export interface Ending {
  status: (typeof STATUSES)[number];
  result?: unknown;
  /** With `unknown`, it says why. */
  error?: { message: string };
}

export interface DispatchOutcome extends Ending {
  id: string;
}

const unknown = (why: string): Ending => ({
  status: 'unknown',
  error: { message: `${why} The call may or may not have had its effect.` },
});

export const UNKNOWN = {
  timedOut: unknown('The runner did not answer in time.'),
  disconnected: unknown('The connection to the runner ended before it answered.'),
  abandoned: unknown('The replica that waited for the answer has gone.'),
  unreadable: unknown('Its receipt could not be read.'),
};

export function endingOf({ ok, result, error }: ResultMessage): Ending {
  if (ok) return { status: 'ok', result };
  return { status: 'error', error: { message: cut(error?.message || 'The runner gave no reason.', MAX_ERROR_LENGTH) } };
}
