import { createHmac, randomBytes } from 'node:crypto';
import type { Secrets } from '../config/settings.js';
import type { Database } from '../database/database.js';
import { StartupError } from '../startup-error.js';
import { deriveKey, seal, unseal } from './seal.js';

interface StoredKeys {
  rootSecret: string;
  /** base64url. */
  dataKey: string;
}

const ROW_ID = 1;
const CONTEXT = 'foyer:keyring:v1';

function wrappingKeys({ current, previous }: Secrets): Buffer[] {
  return [current, ...previous].map((secret) => deriveKey(secret, 'foyer', CONTEXT));
}

function unwrap(wrapped: string[], secrets: Secrets): StoredKeys | undefined {
  const opened = wrappingKeys(secrets).flatMap((key) => wrapped.map((copy) => unseal(key, CONTEXT, copy)));
  return opened.find(Boolean) as StoredKeys | undefined;
}

export const opensKeyring = (wrapped: string[], secrets: Secrets): boolean => unwrap(wrapped, secrets) !== undefined;

/** The keys that stay the same however often the secret is rotated. */
export class Keyring {
  private readonly digestKey: Buffer;

  constructor(
    /** The oldest secret. Signed-in visitor ids and subject digests derive from it for ever. */
    readonly rootSecret: string,
    private readonly dataKey: Buffer,
  ) {
    this.digestKey = this.keyFor('foyer:digest:v1');
  }

  /** Creates the keyring on the first start. Afterwards it is wrapped under exactly the configured secrets. */
  static async open({ prisma }: Database, secrets: Secrets): Promise<Keyring> {
    const { current, previous } = secrets;
    const wrap = (keys: StoredKeys): string[] => wrappingKeys(secrets).map((key) => seal(key, CONTEXT, keys));

    const fresh = { rootSecret: previous.at(-1) ?? current, dataKey: randomBytes(32).toString('base64url') };
    await prisma.keyring.createMany({ data: { id: ROW_ID, wrapped: wrap(fresh) }, skipDuplicates: true });
    const { wrapped } = await prisma.keyring.findUniqueOrThrow({ where: { id: ROW_ID } });

    const keys = unwrap(wrapped, secrets);
    if (!keys) {
      throw new StartupError(
        'No configured secret opens the keyring in this database, so DEWEE_WEBCHAT_SECRET has changed. ' +
          'Add the secret that was last used with it to FOYER_PREVIOUS_SECRETS.',
      );
    }
    await prisma.keyring.update({ where: { id: ROW_ID }, data: { wrapped: wrap(keys) } });
    return new Keyring(keys.rootSecret, Buffer.from(keys.dataKey, 'base64url'));
  }

  /** `context` says what the value is and whose, so that a sealed value cannot be moved to another place. */
  seal(context: string, value: unknown): string {
    return seal(this.dataKey, context, value);
  }

  /** Lets equal values be recognised where they must not be readable. */
  digest(value: unknown): string {
    return createHmac('sha256', this.digestKey).update(JSON.stringify(value)).digest('base64url');
  }

  /** A key that serves one purpose only. */
  keyFor(purpose: string): Buffer {
    return deriveKey(this.dataKey, 'foyer', purpose);
  }

  unseal(context: string, sealed: string): unknown {
    return unseal(this.dataKey, context, sealed);
  }
}
