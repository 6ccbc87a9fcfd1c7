import { toHex } from '../fingerprint.js';
import { fieldsOf, textOf } from '../json.js';
import { fromBase64url, randomBase64url } from './base64url.js';

export const GRANT_VERSION = 1;
export const BRIDGE_HOST = '127.0.0.1';

const MAX_NAME_LENGTH = 40;
const PORTS = { least: 1024, leastSuggested: 49_152, most: 65_535 };
const KEY_BYTES = 32;
const ID = /^[\w-]{1,64}$/;
/** The Fetch standard keeps pages from these. */
const BLOCKED_PORTS = [
  1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10_080,
];

/** One agent's access to one visitor's page. A stored format: a change needs a new version, and a reader for the old one. */
export interface Grant {
  version: number;
  port: number;
  /** The page's. */
  origin: string;
  /** The same for all the grants that a visitor holds at one time. */
  sessionId: string;
  agentId: string;
  name: string;
  /** The secret: 32 bytes in base64url. */
  key: string;
}

/** Its message names a field, and never a value. */
export class GrantError extends Error {
  override readonly name = 'GrantError';

  constructor(
    readonly field: keyof Grant,
    rule: string,
  ) {
    super(`The grant's "${field}" must be ${rule}.`);
  }
}

export function createGrant(given: Pick<Grant, 'port' | 'origin' | 'name'> & { sessionId?: string }): Grant {
  const randomId = (): string => toHex(crypto.getRandomValues(new Uint8Array(16)));
  const sessionId = given.sessionId ?? randomId();
  return parseGrant({ ...given, sessionId, agentId: randomId(), key: randomBase64url(KEY_BYTES) });
}

export function parseGrant(value: unknown): Grant {
  const fields = fieldsOf(value);
  const text = (field: keyof Grant): string => textOf(fields[field]).trim();
  const id = (field: keyof Grant): string => {
    if (!ID.test(text(field))) throw new GrantError(field, '1 to 64 letters, digits, hyphens or underscores');
    return text(field);
  };

  const { version = GRANT_VERSION } = fields;
  if (version !== GRANT_VERSION) throw new GrantError('version', `${GRANT_VERSION}. A later one needs a later Foyer`);
  const key = text('key');
  if (fromBase64url(key)?.length !== KEY_BYTES) throw new GrantError('key', `${KEY_BYTES} bytes in unpadded base64url`);
  // The visitor decides by this name, so nothing in it may be unseen or reorder the card.
  const name = text('name');
  if (!name || name.length > MAX_NAME_LENGTH || /[\p{C}\p{Zl}\p{Zp}]/u.test(name)) {
    throw new GrantError('name', `1 to ${MAX_NAME_LENGTH} visible characters`);
  }
  const [port, origin] = [portOf(fields.port), originOf(text('origin'))];
  return { version, port, origin, sessionId: id('sessionId'), agentId: id('agentId'), name, key };
}

function portOf(port: unknown): number {
  if (typeof port !== 'number' || !Number.isInteger(port) || port < PORTS.least || port > PORTS.most) {
    throw new GrantError('port', `a whole number from ${PORTS.least} to ${PORTS.most}`);
  }
  if (BLOCKED_PORTS.includes(port)) throw new GrantError('port', 'one that browsers do not block');
  return port;
}

function originOf(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new GrantError('origin', 'a scheme and a host, such as https://shop.example');
}

export function suggestPort(taken: number[] = []): number {
  const port = PORTS.leastSuggested + Math.floor(Math.random() * (PORTS.most - PORTS.leastSuggested + 1));
  return taken.includes(port) ? suggestPort(taken) : port;
}

export function hostOf({ port }: Grant): string {
  return `${BRIDGE_HOST}:${port}`;
}

/** The page dials `app`, and clients post to `requests`. */
export function pathOf({ sessionId, agentId }: Grant, route: 'app' | 'requests'): string {
  return `/sessions/${sessionId}/agents/${agentId}/${route}`;
}
