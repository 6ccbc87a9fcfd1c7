import { fieldsOf, parseJson, textOf } from '../../../protocol/json.js';
import type { ChatRequest } from '../chat-client.js';
import type { Visitor } from '../chat-state.js';
import type { ChatStorage, KeyValues } from './chat-storage.js';
import { randomId } from '../random-id.js';
import type { TokenStore } from '../http/sessions.js';

const VERSION = 1;
/** No visitor has this id. */
const IN_DOUBT = '';

/** All that another page needs to finish a turn. A gateway does not store the message until its run ends. */
export interface SavedTurn {
  /** Its idempotency key. */
  key: string;
  /** 0 for the visitor's message, then one more for each message of results. */
  round: number;
  request: ChatRequest;
  /** How often the same text was in the history before. */
  repeats: number;
  createdAt: number;
  sentAt?: number;
  turnId?: string;
  /** Saved before the first of its calls runs, so that every page finds the same calls under the same receipts. */
  answer?: string;
}

export interface SavedConversation {
  id: string;
  /** Of the manifest that the agent has been given. */
  actionsHash?: string;
  /** Of the latest turn, finished or not. */
  lastKey?: string;
  turn?: SavedTurn;
}

/** One visitor's conversation with one agent, as every tab sees it. */
export class ConversationRecord {
  constructor(
    private readonly values: KeyValues,
    readonly key: string,
  ) {}

  /** Anything unreadable is replaced by a new conversation. */
  read(): SavedConversation {
    const saved = fieldsOf(parseJson(this.values.get(this.key) ?? ''));
    if (saved.version !== VERSION || !textOf(saved.id)) return this.restart();
    const isTurn = textOf(fieldsOf(fieldsOf(saved.turn).request).message) !== '';
    return { ...saved, turn: isTurn ? saved.turn : undefined } as SavedConversation;
  }

  change(changes: Partial<SavedConversation>): void {
    this.write({ ...this.read(), ...changes });
  }

  restart(): SavedConversation {
    return this.write({ id: randomId() });
  }

  private write(saved: SavedConversation): SavedConversation {
    this.values.set(this.key, JSON.stringify({ version: VERSION, ...saved }));
    return saved;
  }
}

/** What is kept for one backend. All but the anonymous session and the hint is kept under a visitor. */
export class SavedChats {
  /** Names the current visitor, so that other tabs notice a change. */
  readonly visitorKey: string;
  private readonly prefix: string;
  private readonly stockSessionKey: string;

  constructor(
    readonly storage: ChatStorage,
    endpoint: string,
  ) {
    this.prefix = `foyer ${endpoint} `;
    this.visitorKey = `${this.prefix}visitor`;
    this.stockSessionKey = `dewee-webchat:session:${endpoint}`;
  }

  /** They take no writes after `signal`, or a renewal in flight could undo a sign-out. */
  sessionStores(signal: AbortSignal): { tokens: TokenStore; hints: TokenStore } {
    const { shared, tab } = this.storage;
    const store = (values: KeyValues, name: string, fallback?: () => string | undefined): TokenStore => ({
      read: () => values.get(this.prefix + name) ?? fallback?.(),
      write: (text) => {
        if (!signal.aborted) values.set(this.prefix + name, text || undefined);
      },
    });
    return { tokens: store(shared, 'session', () => shared.get(this.stockSessionKey)), hints: store(tab, 'hint') };
  }

  /** The prefix of the visitor's keys, and the scope of their receipts. */
  scopeOf({ id, signedIn }: Visitor): string {
    return `${this.prefix}${signedIn ? 'user' : 'guest'}:${id}`;
  }

  agentKey(visitor: Visitor): string {
    return `${this.scopeOf(visitor)} agent`;
  }

  conversation(visitor: Visitor, agent: string): ConversationRecord {
    return new ConversationRecord(this.storage.shared, `${this.scopeOf(visitor)} chat ${agent}`);
  }

  /** Has every open chat ask who the visitor is. Where none was ever opened, it stores nothing. */
  doubtVisitor(): void {
    if (this.storage.shared.get(this.visitorKey)) this.storage.shared.set(this.visitorKey, IN_DOUBT);
  }

  settleDoubt(visitorId: string): void {
    if (this.storage.shared.get(this.visitorKey) === IN_DOUBT) this.storage.shared.set(this.visitorKey, visitorId);
  }

  forgetHint(): void {
    this.storage.tab.set(`${this.prefix}hint`, undefined);
  }

  /** Leaves only the ids of signed-in users' conversations, which open nothing without their login. */
  async forget(): Promise<void> {
    const { shared } = this.storage;
    // First, so that other tabs close before they see the rest go.
    shared.set(this.visitorKey, undefined);
    shared.set(this.stockSessionKey, undefined);
    this.forgetHint();
    for (const { key, owner, kind } of this.keys()) {
      if (kind === 'chat' && owner.startsWith('user:')) new ConversationRecord(shared, key).change({ turn: undefined });
      else shared.set(key, undefined);
    }
    // Of every visitor, whether or not a key names them: a site's own sign-out may have cleared `localStorage`.
    await this.storage.eraseReceipts(this.prefix.trimEnd());
  }

  /** A browser holds one anonymous session. Once that is this guest's, no earlier one can return to their things. */
  async forgetGuestsBefore(guest: Visitor): Promise<void> {
    for (const { key, owner } of this.keys()) {
      const scope = this.prefix + owner;
      if (!owner.startsWith('guest:') || scope === this.scopeOf(guest)) continue;
      // The key goes last, so that the next page can finish what this one did not.
      await this.storage.eraseReceipts(scope);
      this.storage.shared.set(key, undefined);
    }
  }

  private keys(): { key: string; owner: string; kind?: string }[] {
    const own = this.storage.shared.keys().filter((key) => key.startsWith(this.prefix));
    return own.map((key) => {
      const [owner = '', kind] = key.slice(this.prefix.length).split(' ');
      return { key, owner, kind };
    });
  }
}
