import { APIError } from 'openai';
import { describeError } from '../../platform/telemetry/logger.js';
import { FoyerError } from '../../protocol/errors.js';
import { rateLimited } from '../upstream-errors.js';

/** No two servers share a code for this. */
const OVERFLOW = /context[ _]?(length|window|size)|maximum model length|prompt is too long/i;
const FILTERED = /content_?(filter|policy)|invalid_prompt/i;
const NO_CREDIT = /insufficient_quota|budget_exceeded/;

const REMEDIES: Record<number, string> = {
  401: 'Check FOYER_MODEL_API_KEY',
  403: 'Check what FOYER_MODEL_API_KEY may use',
  404: "Check FOYER_MODEL_URL and the model's name",
};

/** A failure of the provider's in our codes. Its words, without the key, are the cause, which only the log gets. */
export function toModelError(error: unknown, apiKey: string | undefined): FoyerError {
  if (error instanceof FoyerError) return error;
  const redact = (text: string): string => (apiKey ? text.replaceAll(apiKey, '[key]') : text);
  // An error inside a stream has a body and no status. A failed connection has neither.
  if (!(error instanceof APIError) || !(error.status ?? error.error)) {
    return new FoyerError('gateway_error', { cause: redact(describeError(error)) });
  }

  const { status, code, type, message, headers } = error as APIError;
  const remedy = status && REMEDIES[status];
  // A refusal of the key quotes a part of it.
  const said = status === 401 ? '401' : redact(message);
  const cause = `the model's server said: ${remedy ? `${said.replace(/\.$/, '')}. ${remedy}` : said}`;
  const kind = `${code} ${type}`;
  if (remedy) return new FoyerError('not_configured', { cause });
  if (NO_CREDIT.test(kind)) return new FoyerError('unavailable', { cause });
  if (status === 429 || /\b429\b|rate_limit/.test(kind)) return rateLimited(waitAskedFor(headers), cause);
  if (OVERFLOW.test(`${kind} ${message}`)) return new FoyerError('too_long', { cause });
  if (FILTERED.test(kind) || message.includes('ContentPolicyViolationError'))
    return new FoyerError('POLICY_DENIED', { cause });
  return new FoyerError(status ? 'gateway_error' : 'run_failed', { cause });
}

/** In milliseconds. `Retry-After` is seconds or a date. */
export function waitAskedFor(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const wait =
    Number(headers?.get('retry-after-ms')) ||
    (/^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now());
  return wait > 0 ? wait : undefined;
}
