import type { Session } from '../../../protocol/wire.js';
import { ChatClient, type ChatClientOptions } from '../chat-client.js';
import { type BackendConfig, IDLE, type Visitor } from '../chat-state.js';
import { ClientError } from '../client-error.js';
import type { ConversationContext } from './conversation-context.js';
import { Conversation } from './conversation.js';
import { Patience } from '../patience.js';
import type { ConversationRecord, SavedChats } from '../storage/saved-chats.js';

const LOAD_RETRY_MS = 3000;

export interface VisitSetup extends Pick<ConversationContext, 'cell' | 'actions' | 'approvals' | 'maxActionRounds'> {
  client: ChatClientOptions;
  saved: SavedChats;
  agent?: string;
  /** Another tab has signed the visitor out. */
  onSignOut: () => void;
}

interface Current {
  config: BackendConfig;
  visitor: Visitor;
  agent: string;
  record: ConversationRecord;
  conversation: Conversation;
}

/** From `start()` to `close()`: who the visitor is, and which of their conversations is open. */
export class Visit {
  readonly client: ChatClient;
  private readonly life = new AbortController();
  private current?: Current;
  /** The key of a turn that a signed-in user began before their login came into doubt. */
  private privateTurn?: string;

  constructor(private readonly setup: VisitSetup) {
    const { signal } = this.life;
    const onVisitorChange = (next: Session | ClientError): void => this.changeVisitor(next);
    this.client = new ChatClient({ ...setup.client, ...setup.saved.sessionStores(signal), onVisitorChange });
    setup.saved.storage.watch((key) => this.onStorage(key), signal);
  }

  get conversation(): Conversation | undefined {
    return this.current?.conversation;
  }

  async load(getSession = (): Promise<Session> => this.client.session()): Promise<void> {
    const { cell } = this.setup;
    const { signal } = this.life;
    cell.update({ status: 'loading', error: undefined });
    try {
      const patience = new Patience(LOAD_RETRY_MS);
      const config = await patience.retry(() => this.client.config(signal), signal);
      signal.throwIfAborted();
      cell.update({ config });
      const session = await patience.retry(getSession, signal);
      signal.throwIfAborted();
      if (!this.current) this.enter(config, session);
    } catch (error) {
      if (!signal.aborted) this.fail(ClientError.from(error));
    }
  }

  async refreshLogin(): Promise<void> {
    const refresh = (): Promise<Session> => this.client.refreshLogin();
    if (!this.current) return this.load(refresh);
    if (this.current.visitor.signedIn) this.privateTurn = this.current.record.read().turn?.key;
    try {
      this.setup.saved.settleDoubt((await refresh()).visitorId);
    } catch (error) {
      // Whoever is here now may not be the user whose conversation is on show.
      if (this.current?.visitor.signedIn) this.changeVisitor(ClientError.from(error));
      else if (!this.life.signal.aborted) this.setup.cell.report(ClientError.from(error));
    }
  }

  switchAgent(agent: string): void {
    const { current } = this;
    if (!current || agent === current.agent) return;
    const { saved, cell } = this.setup;
    if (!mayChoose(current.config, agent)) {
      return cell.report(new ClientError('agent_not_allowed', 'This agent is not available.'));
    }
    saved.storage.shared.set(saved.agentKey(current.visitor), agent);
    this.open({ ...current, agent });
  }

  newConversation(): void {
    const { current } = this;
    if (!current) return;
    // If the backend cannot be told, the old turn ends by itself.
    current.conversation.abandon().catch(() => undefined);
    current.record.restart();
    this.open(current);
  }

  close(): void {
    this.life.abort();
    this.conversation?.close();
    this.current = undefined;
  }

  private enter(config: BackendConfig, { visitorId, verified = false }: Session): void {
    const { saved, cell, agent: preferred } = this.setup;
    const visitor = { id: visitorId, signedIn: verified };
    const chosen = saved.storage.shared.get(saved.agentKey(visitor));
    const usual = config.identity ? config.defaultAgent : (preferred ?? config.defaultAgent);
    saved.storage.shared.set(saved.visitorKey, visitorId);
    if (!verified) saved.forgetGuestsBefore(visitor).catch(() => undefined);
    cell.update({ visitor });
    this.open({ config, visitor, agent: chosen && mayChoose(config, chosen) ? chosen : usual });
  }

  private open({ config, visitor, agent }: Pick<Current, 'config' | 'visitor' | 'agent'>): void {
    const { setup, client } = this;
    const { saved } = setup;
    this.conversation?.close();
    const record = saved.conversation(visitor, agent);
    const scope = saved.scopeOf(visitor);
    const conversation = new Conversation({ ...setup, client, config, agent, record, scope, storage: saved.storage });
    this.current = { config, visitor, agent, record, conversation };
    void conversation.open();
  }

  /** Nothing of the last visitor's stays on show, or goes on in the next one's name. */
  private changeVisitor(next: Session | ClientError): void {
    const { current } = this;
    if (!current) return;
    const { cell } = this.setup;
    const unsent = current.conversation.close();
    const returnedText = unsent && current.record.read().turn?.key !== this.privateTurn ? unsent : undefined;
    if (returnedText) current.record.change({ turn: undefined });
    this.current = undefined;
    cell.reset({ ...IDLE, config: current.config, returnedText });
    if (next instanceof ClientError) return this.fail(next);
    this.enter(current.config, next);
    if (returnedText) cell.report(ClientError.visitorChanged());
  }

  private fail(error: ClientError): void {
    this.setup.cell.report(error);
    this.setup.cell.update({ status: 'failed' });
  }

  private onStorage(key: string | undefined): void {
    const { current } = this;
    const { saved, cell, onSignOut } = this.setup;
    if (key !== undefined && key !== saved.visitorKey && key !== current?.record.key) return;
    const visitorId = saved.storage.shared.get(saved.visitorKey);
    if (visitorId === undefined) {
      onSignOut();
    } else if (visitorId !== current?.visitor.id && (key === undefined || key === saved.visitorKey)) {
      if (current || cell.state.status === 'failed') void this.refreshLogin();
    } else if (current && key !== saved.visitorKey) {
      if (current.record.read().id === cell.state.conversationId) current.conversation.onChange();
      else this.open(current);
    }
  }
}

function mayChoose({ allowAgentSwitch, agents }: BackendConfig, agent: string): boolean {
  return allowAgentSwitch && agents.some(({ id }) => id === agent);
}
