import { createCipheriv, createDecipheriv, hkdfSync } from 'node:crypto';
import { freshBytes } from '../random.js';

const IV_BYTES = 12;
const TAG_BYTES = 16;

export function deriveKey(secret: string | Buffer, salt: string, info: string): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, salt, info, 32));
}

/** base64url(iv ‖ ciphertext ‖ tag) under AES-256-GCM. It opens only with the same `context`. */
export function seal(key: Buffer, context: string, value: unknown, iv: Buffer = freshBytes(IV_BYTES)): string {
  const cipher = createCipheriv('aes-256-gcm', key, iv).setAAD(Buffer.from(context));
  const parts = [iv, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()];
  return Buffer.concat(parts).toString('base64url');
}

/** `undefined` for anything that was not sealed with this key and context. */
export function unseal(key: Buffer, context: string, sealed: string): unknown {
  const bytes = Buffer.from(sealed, 'base64url');
  try {
    const cipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
    cipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return JSON.parse(Buffer.concat([cipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), cipher.final()]).toString());
  } catch {
    return undefined;
  }
}
