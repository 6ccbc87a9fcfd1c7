import { MAX_PLAINTEXT_BYTES } from '../../../protocol/bridge/envelope.js';
import { createGrant, type Grant, GRANT_VERSION, GrantError, parseGrant } from '../../../protocol/bridge/grant.js';
import type { Receipt } from '../../../protocol/receipts.js';
import { hasDatabase } from '../storage/database-name.js';
import { IdbReceipts } from '../storage/idb-receipts.js';
import {
  database,
  eraseScope,
  noTotals,
  receiptsIn,
  type SavedGrant,
  within,
  write,
} from '../storage/receipt-database.js';

const MAX_GRANTS = 16;
/** Nothing is evicted, since a forgotten request could run again. */
export const JOURNAL_LIMITS = { receipts: 4096, bytes: 64 * 2 ** 20, responseBytes: MAX_PLAINTEXT_BYTES };

/** A grant's journal is made with the grant. If it is gone, no empty one takes its place. */
export class GrantReceipts extends IdbReceipts {
  constructor(
    scope: string,
    private readonly onLoss: () => void,
  ) {
    super(scope, JOURNAL_LIMITS);
  }

  override async read(id: string): Promise<Receipt | undefined> {
    const receipt = await super.read(id);
    if (!receipt && !(await (await database()).getKey('totals', this.scope))) this.firstTotals();
    return receipt;
  }

  protected override firstTotals(): never {
    this.onLoss();
    throw new Error("The grant's journal is gone.");
  }
}

/** Of any visitor. It creates no database where there is none. */
export async function hasSavedGrants(): Promise<boolean> {
  return (await hasDatabase()) && (await (await database()).count('grants')) > 0;
}

/** One visitor's grants, as every tab sees them. */
export class SavedGrants {
  constructor(readonly scope: string) {}

  /** Oldest first. One that has lost receipts is revoked. */
  async list(): Promise<SavedGrant[]> {
    const transaction = (await database()).transaction(['grants', 'totals', 'receipts']);
    const kept: SavedGrant[] = [];
    const damaged: string[] = [];
    for (const saved of await transaction.objectStore('grants').getAll(within(this.scope))) {
      const totals = await transaction.objectStore('totals').get(saved.scope);
      const receipts = await transaction.objectStore('receipts').count(receiptsIn(saved.scope));
      if (totals?.receipts !== receipts) damaged.push(saved.scope);
      else if (saved.grant.version === GRANT_VERSION) kept.push(saved);
    }
    await Promise.all(damaged.map(eraseScope));
    return kept.sort((a, b) => a.createdAt - b.createdAt);
  }

  create(name: string, port: number): Promise<Grant> {
    return write(async (transaction) => {
      const others = await transaction.objectStore('grants').getAll(within(this.scope));
      if (others.length >= MAX_GRANTS) throw new RangeError(`A visitor has at most ${MAX_GRANTS} agents. Revoke one.`);
      const grant = createGrant({ name, port, origin: location.origin, sessionId: others[0]?.grant.sessionId });
      assertDistinct(grant, others);
      const scope = this.scopeOf(grant.agentId);
      await transaction.objectStore('grants').add({ scope, grant, createdAt: Date.now() });
      await transaction.objectStore('totals').add(noTotals(scope));
      return grant;
    });
  }

  /** A grant that has been revoked meanwhile stays so. */
  change(agentId: string, changed: (saved: SavedGrant) => SavedGrant): Promise<void> {
    return write(async (transaction) => {
      const all = await transaction.objectStore('grants').getAll(within(this.scope));
      const saved = all.find(({ grant }) => grant.agentId === agentId);
      if (!saved) return;
      const next = changed(saved);
      assertDistinct(parseGrant(next.grant), all);
      await transaction.objectStore('grants').put(next);
    });
  }

  revoke(agentId: string): Promise<void> {
    return eraseScope(this.scopeOf(agentId));
  }

  private scopeOf(agentId: string): string {
    return `${this.scope} ${agentId}`;
  }
}

/** One bridge has a port to itself, and an approval card tells agents apart by name. */
function assertDistinct(grant: Grant, all: SavedGrant[]): void {
  for (const { grant: other } of all) {
    if (other.agentId === grant.agentId) continue;
    if (other.name.toLowerCase() === grant.name.toLowerCase()) throw new GrantError('name', "unlike the other agents'");
    if (other.port === grant.port) throw new GrantError('port', "unlike the other agents'");
  }
}
