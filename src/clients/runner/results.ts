import { cut, nestsDeeperThan } from '../../protocol/json.js';
import { MAX_MESSAGE_BYTES, MAX_RESULT_DEPTH } from '../../protocol/runner/limits.js';
import type { ResultMessage } from '../../protocol/runner/messages.js';

const MAX_ERROR_LENGTH = 2000;

export function failed(id: string, message: string): ResultMessage {
  return { type: 'result', id, ok: false, error: { message: cut(message, MAX_ERROR_LENGTH) } };
}

export function refused(id: string, reason: string): ResultMessage {
  return failed(id, `Nothing ran: ${reason}`);
}

/** A result that cannot travel is left out. The call has still succeeded: an error would invite a repeat. */
export function succeeded(id: string, value: unknown): ResultMessage {
  const message = (result: unknown): ResultMessage => ({ type: 'result', id, ok: true, result });
  const omitted = (why: string): ResultMessage => message({ omitted: `The action succeeded, but its result ${why}.` });
  let text: string;
  try {
    // Database drivers return BigInts for ids and counts.
    text = JSON.stringify(message(value ?? null), (_, part: unknown) => (typeof part === 'bigint' ? `${part}` : part));
  } catch {
    return omitted('cannot be written as JSON');
  }
  if (Buffer.byteLength(text) > MAX_MESSAGE_BYTES) return omitted(`takes more than ${MAX_MESSAGE_BYTES} bytes`);
  const plain = JSON.parse(text) as ResultMessage;
  return nestsDeeperThan(plain.result, MAX_RESULT_DEPTH)
    ? omitted(`nests more than ${MAX_RESULT_DEPTH} levels`)
    : plain;
}
