import { isDeepStrictEqual } from 'node:util';
import type { Login } from '../../identity/login.js';
import { fieldsOf, itemsOf, type JsonObject } from '../../protocol/json.js';
import type { Bind } from './grant.js';

const CLAIM_PREFIX = 'claims.';
export const BIND_SOURCE = /^(subject|claims\..+)$/;

/** `undefined` for the subject. */
export const claimNameOf = (source: string): string | undefined =>
  source.startsWith(CLAIM_PREFIX) ? source.slice(CLAIM_PREFIX.length) : undefined;

/** `undefined` unless the login supplies every one. A blank value would often mean "all" to a query. */
export function boundValues(bind: Bind, login: Login | undefined): JsonObject | undefined {
  const entries = Object.entries(bind).map(([name, source]) => [name, login && valueOf(source, login)] as const);
  return entries.some(([, value]) => isBlank(value)) ? undefined : Object.fromEntries(entries);
}

/** Whether `login` is still the one that the arguments were bound from. */
export function stillBinds({ bind, values }: { bind: Bind; values: JsonObject }, login: Login | undefined): boolean {
  return login !== undefined && isDeepStrictEqual(boundValues(bind, login), values);
}

function isBlank(value: unknown): boolean {
  if (typeof value === 'string') return value.trim() === '';
  return value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
}

function valueOf(source: string, { subject, claims }: Login): unknown {
  const claim = claimNameOf(source);
  if (claim === undefined) return subject;
  return Object.hasOwn(claims, claim) ? claims[claim] : undefined;
}

/** The agent's arguments with the bound ones in place. Some decoders ignore case, so a look-alike is dropped too. */
export function withBound(args: JsonObject, values: JsonObject, schema: JsonObject): JsonObject {
  const taken = new Set(Object.keys(values).map(folded));
  const properties = fieldsOf(schema.properties);
  return Object.fromEntries([
    ...Object.entries(args).filter(([name]) => !taken.has(folded(name))),
    ...Object.entries(values).map(([name, value]) => [name, typedAs(fieldsOf(properties[name]).type, value)]),
  ]) as JsonObject;
}

const folded = (name: string): string => name.normalize('NFKC').toUpperCase();

/** A subject is always text, even where the host's ids are numbers. */
function typedAs(type: unknown, value: unknown): unknown {
  const wantsNumber = type === 'integer' || type === 'number';
  return wantsNumber && Number.isSafeInteger(Number(value)) && String(Number(value)) === value ? Number(value) : value;
}

/** The schema that the agent is shown. */
export function withoutBound(schema: JsonObject, bind: Bind): JsonObject {
  if (Object.keys(bind).length === 0) return schema;
  const isFree = (name: unknown): boolean => !Object.hasOwn(bind, String(name));
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(fieldsOf(schema.properties)).filter(([name]) => isFree(name))),
    required: itemsOf(schema.required).filter(isFree),
  };
}
