import { randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Settings } from '../platform/config/settings.js';
import { Erasures } from './erasures.js';
import { type Purpose, TokenCodec, type Visitor } from './token-codec.js';

const MAX_OPENED_TOKENS = 10_000;
const MAX_OPENED_CHARACTERS = 4_000_000;

/** Always 22 characters. Ids of varying length would let two visitors spell the same gateway session key. */
export const newVisitorId = (): string => randomBytes(16).toString('base64url');

/** Issues under the current secret, and accepts under the previous ones too. */
@Injectable()
export class VisitorTokens {
  private readonly codecs: [current: TokenCodec, ...previous: TokenCodec[]];
  /** A visitor sends one token many times, and its signature is the dearest check of a request. */
  private readonly opened = new LRUCache<string, Visitor>({
    max: MAX_OPENED_TOKENS,
    maxSize: MAX_OPENED_CHARACTERS,
    sizeCalculation: (_, token) => token.length,
  });

  constructor(
    { secrets }: Settings,
    private readonly erasures: Erasures,
  ) {
    this.codecs = [new TokenCodec(secrets.current), ...secrets.previous.map((secret) => new TokenCodec(secret))];
  }

  issue(visitor: Visitor, purpose: Purpose = 'bearer'): string {
    return this.codecs[0].encode(visitor, purpose);
  }

  /** Requests with the same token share the answer. */
  read(token: unknown, purpose: Purpose = 'bearer'): Readonly<Visitor> | undefined {
    if (typeof token !== 'string') return undefined;
    const visitor = purpose === 'bearer' ? this.openBearer(token) : this.open(token, purpose);
    return visitor && !this.erasures.covers(visitor.id, visitor.identity) ? visitor : undefined;
  }

  isCurrent(token: string): boolean {
    return this.codecs[0].decode(token, 'bearer') !== undefined;
  }

  private openBearer(token: string): Visitor | undefined {
    const known = this.opened.get(token);
    if (known && known.expiresAt >= Date.now()) return known;
    const visitor = this.open(token, 'bearer');
    // A copy: V8 would keep the whole header that the token was cut from, padding and all.
    if (visitor) this.opened.set(Buffer.from(token).toString(), visitor);
    return visitor;
  }

  private open(token: string, purpose: Purpose): Visitor | undefined {
    for (const codec of this.codecs) {
      const visitor = codec.decode(token, purpose);
      if (visitor) return visitor;
    }
    return undefined;
  }
}
