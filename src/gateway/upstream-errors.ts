import {
  FoyerError,
  isIdentityCode,
  MAX_RETRY_AFTER_MS,
  REMEDIATION_ACTIONS,
  REMEDIATION_AUDIENCES,
} from '../protocol/errors.js';
import { fieldsOf } from '../protocol/json.js';

const DEFAULT_WAIT_MS = 5000;

/** `RATE_LIMITED` with the wait that the contract prescribes, whatever the upstream gave. */
export function rateLimited(waitMs: unknown, cause?: unknown): FoyerError {
  const valid = typeof waitMs === 'number' && waitMs > 0;
  return new FoyerError('RATE_LIMITED', {
    retryAfterMs: valid ? Math.min(Math.ceil(waitMs), MAX_RETRY_AFTER_MS) : DEFAULT_WAIT_MS,
    cause,
  });
}

/** The upstream's refusal of a message, when `code` is one. */
export function admissionError(code: unknown, waitMs: unknown, cause: unknown): FoyerError | undefined {
  if (code === 'RATE_LIMITED') return rateLimited(waitMs, cause);
  return code === 'POLICY_DENIED' || code === 'CHALLENGE_REQUIRED' ? new FoyerError(code, { cause }) : undefined;
}

/** One of the contract's identity errors, when `code` is one. */
export function identityError(code: unknown, remediation: unknown, cause: unknown): FoyerError | undefined {
  if (!isIdentityCode(code)) return undefined;
  const given = fieldsOf(remediation);
  const action = REMEDIATION_ACTIONS.find((known) => known === given.action);
  const audience = REMEDIATION_AUDIENCES.find((known) => known === given.audience);
  return new FoyerError(code, { remediation: action && audience && { action, audience }, cause });
}

/** At sign-in, an error that is addressed to the operator is none of the visitor's business. */
export function forEndUser(error: unknown): FoyerError {
  const failure = toGatewayError(error);
  const audience = failure.remediation?.audience ?? 'end_user';
  return audience === 'end_user' ? failure : new FoyerError('identity_misconfigured', { cause: failure.cause });
}

/** Anything that went wrong on the way to the upstream. */
export function toGatewayError(cause: unknown): FoyerError {
  return cause instanceof FoyerError ? cause : new FoyerError('gateway_error', { cause });
}
