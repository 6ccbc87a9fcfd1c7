import { fieldsOf, parseJson, textOf } from '../json.js';
import { type Bytes, encodedLength, fromBase64url, toBase64url } from './base64url.js';
import type { Grant } from './grant.js';

const ENVELOPE_VERSION = 1;
export const MAX_PLAINTEXT_BYTES = 16 * 2 ** 20;
/** It is safe in a file name and on a command line. */
export const REQUEST_ID = /^\w[\w.-]{0,127}$/;

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MAX_CIPHERTEXT_LENGTH = encodedLength(MAX_PLAINTEXT_BYTES + TAG_BYTES);
/** The largest envelope as JSON, with room for a frame around it. */
export const MAX_MESSAGE_BYTES = MAX_CIPHERTEXT_LENGTH + 1024;

export const DIRECTIONS = ['request', 'response', 'bridge-proof', 'app-proof'] as const;
export type Direction = (typeof DIRECTIONS)[number];

export interface Envelope {
  version: number;
  requestId: string;
  nonce: string;
  /** Ends in the tag. */
  ciphertext: string;
}

export interface Opened {
  /** Its four fields, without whatever came beside them. */
  envelope: Envelope;
  plaintext: Bytes;
}

type Key = Awaited<ReturnType<typeof crypto.subtle.deriveKey>>;

const utf8 = (text: string): Bytes => new TextEncoder().encode(text) as Bytes;

/** `undefined` when it is not JSON. */
export function contentOf({ plaintext }: Opened): unknown {
  return parseJson(new TextDecoder().decode(plaintext));
}

/** Seals and opens one agent's envelopes, with a key for each direction. */
export class Cipher {
  private constructor(
    private readonly grant: Grant,
    private readonly keys: Record<Direction, Key>,
  ) {}

  static async create(grant: Grant): Promise<Cipher> {
    const secret = fromBase64url(grant.key) ?? new Uint8Array();
    const material = await crypto.subtle.importKey('raw', secret, 'HKDF', false, ['deriveKey']);
    const derive = async (direction: Direction): Promise<[Direction, Key]> => {
      const info = utf8(`foyer-agent/${ENVELOPE_VERSION}/${grant.agentId}/${direction}`);
      const hkdf = { name: 'HKDF', hash: 'SHA-256', salt: utf8(grant.sessionId), info };
      const aes = { name: 'AES-GCM', length: 256 };
      return [direction, await crypto.subtle.deriveKey(hkdf, material, aes, false, ['encrypt', 'decrypt'])];
    };
    return new Cipher(grant, Object.fromEntries(await Promise.all(DIRECTIONS.map(derive))) as Record<Direction, Key>);
  }

  /** It throws a `RangeError` for content that is too large or too deep. */
  async seal(direction: Direction, requestId: string, content: unknown): Promise<Envelope> {
    const plaintext = utf8(JSON.stringify(content ?? null));
    if (plaintext.length > MAX_PLAINTEXT_BYTES) throw new RangeError('A message may take at most 16 MiB as JSON.');
    const nonce = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const sealed = await crypto.subtle.encrypt(this.gcm(direction, requestId, nonce), this.keys[direction], plaintext);
    const ciphertext = toBase64url(new Uint8Array(sealed));
    return { version: ENVELOPE_VERSION, requestId, nonce: toBase64url(nonce), ciphertext };
  }

  /** `undefined` unless a holder of this grant sealed exactly this, for this direction. */
  async open(direction: Direction, received: unknown): Promise<Opened | undefined> {
    const fields = fieldsOf(received);
    const [requestId, nonce, ciphertext] = [textOf(fields.requestId), textOf(fields.nonce), textOf(fields.ciphertext)];
    if (fields.version !== ENVELOPE_VERSION || !REQUEST_ID.test(requestId)) return undefined;
    if (nonce.length !== encodedLength(NONCE_BYTES) || ciphertext.length > MAX_CIPHERTEXT_LENGTH) return undefined;
    const [iv, sealed] = [fromBase64url(nonce), fromBase64url(ciphertext)];
    if (!iv || !sealed) return undefined;
    const envelope = { version: ENVELOPE_VERSION, requestId, nonce, ciphertext };
    return crypto.subtle.decrypt(this.gcm(direction, requestId, iv), this.keys[direction], sealed).then(
      (plaintext) => ({ envelope, plaintext: new Uint8Array(plaintext) }),
      () => undefined,
    );
  }

  private gcm(direction: Direction, requestId: string, iv: Bytes): Parameters<typeof crypto.subtle.encrypt>[0] {
    const { sessionId, agentId } = this.grant;
    const additionalData = utf8(JSON.stringify([ENVELOPE_VERSION, sessionId, agentId, direction, requestId]));
    return { name: 'AES-GCM', iv, additionalData, tagLength: TAG_BYTES * 8 };
  }
}
