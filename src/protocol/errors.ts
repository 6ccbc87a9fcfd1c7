/** The longest wait that the contract lets `RATE_LIMITED` ask for. */
export const MAX_RETRY_AFTER_MS = 600_000;

export const REMEDIATION_ACTIONS = [
  'send_connect_link',
  'ask_user_to_dm',
  'retry_later',
  'contact_admin',
  'reauthenticate',
] as const;
export const REMEDIATION_AUDIENCES = ['end_user', 'operator', 'integrator'] as const;

export interface Remediation {
  action: (typeof REMEDIATION_ACTIONS)[number];
  audience: (typeof REMEDIATION_AUDIENCES)[number];
}

interface CatalogueEntry {
  /** Used while nothing has been streamed. */
  status: number;
  /** The stock widget shows most of these to the visitor as they are. */
  message: string;
  /** Only identity errors have one. */
  remedy?: Remediation['action'];
}

const catalogue = {
  bad_request: { status: 400, message: 'The request is not valid.' },
  bad_credentials: { status: 400, message: 'This service does not accept your own gateway credentials.' },
  invalid_actions: { status: 400, message: 'The page actions are not valid.' },
  invalid_args: { status: 400, message: 'The arguments do not fit the capability.' },
  unauthorized: { status: 401, message: 'The token is missing, invalid or expired.' },
  forbidden: { status: 403, message: 'This token lacks the scope for this route.' },
  forbidden_origin: { status: 403, message: 'This site is not allowed to use the chat.' },
  agent_not_allowed: { status: 403, message: 'This agent is not available.' },
  turnstile_failed: { status: 403, message: 'The browser check failed. Please try again.' },
  not_found: { status: 404, message: 'There is nothing at this address.' },
  run_in_progress: { status: 409, message: 'The assistant is still busy with an earlier message.' },
  link_in_progress: { status: 409, message: 'A link is already in progress. Use its code, or wait until it expires.' },
  idempotency_key_reused: { status: 409, message: 'This idempotency key was used for another request.' },
  approval_closed: { status: 409, message: 'This approval has been decided, or has expired.' },
  request_conflict: { status: 409, message: 'This id was used for another request.' },
  stream_lost: {
    status: 410,
    message: 'The rest of this answer was lost. Reload the conversation to see if it arrived.',
  },
  too_long: { status: 413, message: 'The message is too long.' },
  actions_too_large: { status: 413, message: 'The page actions are too large.' },
  context_too_large: { status: 413, message: 'The page context is too large.' },
  rate_limited: { status: 429, message: 'Too many requests. Please wait a moment.' },
  cancelled: { status: 499, message: 'The answer was stopped.' },
  internal: { status: 500, message: 'Something went wrong on our side.' },
  not_configured: { status: 500, message: 'The chat is not set up correctly.' },
  identity_misconfigured: { status: 500, message: 'Sign-in is not set up correctly for the chat.' },
  gateway_error: { status: 502, message: 'The assistant could not be reached. Please try again.' },
  run_failed: { status: 502, message: 'The assistant could not finish its answer. Please try again.' },
  action_unreported: {
    status: 502,
    message: 'The answer broke off, and an action may have been carried out. Ask what happened before you repeat it.',
  },
  unavailable: { status: 503, message: 'The chat is unavailable for the moment. Please try again.' },
  linking_unavailable: { status: 503, message: 'Linking accounts is not available.' },
  runner_offline: { status: 503, message: 'No runner can take this call now. Nothing ran.' },
  timeout: { status: 504, message: 'The assistant took too long to answer.' },

  POLICY_DENIED: { status: 403, message: 'This message cannot be accepted.' },
  CHALLENGE_REQUIRED: { status: 403, message: 'A further check is needed before this message can be sent.' },
  RATE_LIMITED: { status: 429, message: 'Please wait a moment before sending another message.' },

  IDENTITY_REQUIRED: { status: 401, message: 'Please sign in to continue.', remedy: 'reauthenticate' },
  LINK_EXPIRED: { status: 401, message: 'Your session has expired.', remedy: 'reauthenticate' },
  LINK_REVOKED: { status: 401, message: 'Your access has ended.', remedy: 'reauthenticate' },
  IDENTITY_LINK_REQUIRED: { status: 403, message: 'Link your chat account first.', remedy: 'send_connect_link' },
  PERMISSION_DENIED: { status: 403, message: 'You are not allowed to do this.', remedy: 'contact_admin' },
  IDENTITY_CONFLICT: { status: 409, message: 'This account is linked to another user.', remedy: 'contact_admin' },
  SOURCE_UNAVAILABLE: { status: 503, message: 'We could not check who you are just now.', remedy: 'retry_later' },
} satisfies Record<string, CatalogueEntry>;

export type ErrorCode = keyof typeof catalogue;
export const ERRORS: Readonly<Record<ErrorCode, CatalogueEntry>> = catalogue;

/** The fields of the JSON envelope's `error`, and of the stream's `error` event. */
export interface ErrorBody {
  message: string;
  code: ErrorCode;
  remediation?: Remediation;
  retryAfterMs?: number;
  /** Tells a spent budget from the other causes of `RATE_LIMITED`, which pass in a moment. */
  reason?: 'budget';
}

export interface FoyerErrorOptions extends Pick<ErrorBody, 'remediation' | 'retryAfterMs' | 'reason'> {
  /** Replaces the catalogue's message. Callers read it, so it never holds an upstream's words. */
  message?: string;
  /** For the log alone. */
  cause?: unknown;
}

/** A failure that a caller is told of: as JSON before a stream opens, and as its last event after. */
export class FoyerError extends Error {
  override readonly name = 'FoyerError';
  readonly remediation?: Remediation;
  readonly retryAfterMs?: number;
  readonly reason?: ErrorBody['reason'];

  constructor(
    readonly code: ErrorCode,
    { message, cause, remediation, retryAfterMs, reason }: FoyerErrorOptions = {},
  ) {
    const entry = ERRORS[code];
    super(message ?? entry.message, { cause });
    this.remediation = entry.remedy && (remediation ?? { action: entry.remedy, audience: 'end_user' });
    this.retryAfterMs = retryAfterMs;
    this.reason = reason;
  }

  /** Anything unexpected becomes `internal`, which discloses nothing. */
  static from(error: unknown): FoyerError {
    return error instanceof FoyerError ? error : new FoyerError('internal', { cause: error });
  }

  get status(): number {
    return ERRORS[this.code].status;
  }

  get body(): ErrorBody {
    const { message, code, remediation, reason } = this;
    // The contract gives this field to RATE_LIMITED alone; other waits travel in Retry-After.
    const retryAfterMs = code === 'RATE_LIMITED' ? this.retryAfterMs : undefined;
    return { message, code, remediation, retryAfterMs, reason };
  }
}

/** With these the upstream declines a message, and the widget gives its text back to the visitor. */
export const ADMISSION_ERRORS: ErrorCode[] = ['POLICY_DENIED', 'CHALLENGE_REQUIRED', 'RATE_LIMITED'];

export function isIdentityCode(code: unknown): code is ErrorCode {
  return typeof code === 'string' && Object.hasOwn(ERRORS, code) && ERRORS[code as ErrorCode].remedy !== undefined;
}
