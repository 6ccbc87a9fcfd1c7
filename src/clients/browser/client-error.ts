import type { ErrorBody, ErrorCode, Remediation } from '../../protocol/errors.js';
import { fieldsOf, isObject, textOf } from '../../protocol/json.js';
import type { TurnEvent } from '../../protocol/wire.js';

/** Every code of Foyer's, and the client's own. */
export type ChatErrorCode = ErrorCode | 'network' | 'bad_response' | 'visitor_changed' | 'too_many_rounds';

const COOLDOWN_MS = { usual: 5000, most: 600_000 };

interface Details {
  status?: number;
  retryAfterMs?: number;
  remediation?: Remediation;
  reason?: ErrorBody['reason'];
  cause?: unknown;
}

/** A request that was refused or failed. `code` is the backend's, or `network` or `bad_response` when it gave none. */
export class ClientError extends Error {
  override readonly name = 'ClientError';
  readonly status?: number;
  readonly retryAfterMs?: number;
  readonly remediation?: Remediation;
  readonly reason?: ErrorBody['reason'];

  constructor(
    readonly code: string,
    message: string,
    { status, retryAfterMs, remediation, reason, cause }: Details = {},
  ) {
    super(message, { cause });
    this.status = status;
    this.retryAfterMs = retryAfterMs;
    this.remediation = remediation;
    this.reason = reason;
  }

  /** From a response that is no success, and its parsed body. A proxy's error page has no envelope. */
  static refusal({ status, headers }: Response, body: unknown): ClientError {
    const { code, message, retryAfterMs, remediation, reason } = fieldsOf(fieldsOf(body).error);
    const location = headers.get('location');
    const fallback = `The server answered HTTP ${status}${location ? `, with a redirect to ${location}` : ''}.`;
    return new ClientError(textOf(code) || 'bad_response', textOf(message) || fallback, {
      status,
      retryAfterMs: Number(retryAfterMs) || Number(headers.get('retry-after')) * 1000 || undefined,
      remediation: isObject(remediation) ? (remediation as unknown as Remediation) : undefined,
      reason: reason === 'budget' ? reason : undefined,
    });
  }

  static ofEvent(event: Extract<TurnEvent, { type: 'error' }>): ClientError {
    return new ClientError(textOf(event.code) || 'run_failed', event.message, event);
  }

  static visitorChanged(): ClientError {
    return new ClientError('visitor_changed', 'The sign-in has changed, so this was not sent.');
  }

  static streamLost(): ClientError {
    return new ClientError('stream_lost', 'The answer was lost on the way.');
  }

  /** Anything else comes from the page's own code, such as its `headers` function. */
  static from(error: unknown): ClientError {
    return error instanceof ClientError ? error : new ClientError('internal', messageOf(error), { cause: error });
  }

  static unexpected(route: string): ClientError {
    return new ClientError('bad_response', `The answer to ${route} is not that of a chat backend.`);
  }

  /** The backend gave no verdict, so it may or may not have acted. A proxy's error page counts as none. */
  get isUnanswered(): boolean {
    return this.code === 'network' || (this.code === 'bad_response' && (this.status ?? 0) >= 500);
  }

  /** How long to send nothing, if this is a rate limit. */
  get cooldownMs(): number | undefined {
    if (this.status !== 429 && this.code.toLowerCase() !== 'rate_limited') return undefined;
    return Math.min(
      this.retryAfterMs && this.retryAfterMs > 0 ? this.retryAfterMs : COOLDOWN_MS.usual,
      COOLDOWN_MS.most,
    );
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
