import { MAX_ARGUMENT_DEPTH } from '../../../protocol/action-arguments.js';
import { REQUEST_ID } from '../../../protocol/bridge/envelope.js';
import { cut, isObject, type JsonObject, nestsDeeperThan, textOf } from '../../../protocol/json.js';

export interface ActionRequest {
  operation: 'action';
  name: string;
  args: JsonObject;
}

export type AgentRequest =
  { operation: 'context' | 'manifest' } | ActionRequest | { operation: 'result'; requestId: string };

const FIELDS = new Map([
  ['context', []],
  ['manifest', []],
  ['action', ['name', 'args']],
  ['result', ['requestId']],
]);

/** A request in its normal form, which its fingerprint is taken of, or else what is wrong with it. */
export function readRequest(value: unknown): AgentRequest | string {
  if (!isObject(value)) return 'A request is a JSON object.';
  const { operation, ...rest } = value;
  const fields = FIELDS.get(textOf(operation));
  if (!fields) return '"operation" must be "context", "manifest", "action" or "result".';
  // Arguments under a misspelt name must not become a call without arguments.
  const stray = Object.keys(rest).find((field) => !fields.includes(field));
  if (stray !== undefined) {
    const known = ['operation', ...fields].join(', ');
    return `${JSON.stringify(cut(stray, 64))} is not a field of this operation. It has: ${known}.`;
  }

  if (operation === 'context' || operation === 'manifest') return { operation };
  if (operation === 'result') {
    const requestId = textOf(rest.requestId);
    return REQUEST_ID.test(requestId) ? { operation, requestId } : '"requestId" must be the id of an earlier request.';
  }
  const [name, args] = [textOf(rest.name), rest.args ?? {}];
  if (!name) return '"name" must name one of the actions of the page.';
  if (!isObject(args)) return '"args" must be an object.';
  if (nestsDeeperThan(args, MAX_ARGUMENT_DEPTH)) return `"args" may nest at most ${MAX_ARGUMENT_DEPTH} levels.`;
  return { operation: 'action', name, args };
}
