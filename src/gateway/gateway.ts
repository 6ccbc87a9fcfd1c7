import type { TurnInput } from '../page-actions/page-block.js';
import { FoyerError } from '../protocol/errors.js';
import { type Agent, CONVERSATION_ID, type HistoryMessage, type ProgressEvent, type Usage } from '../protocol/wire.js';
import type { Accounts } from './accounts.js';
import type { Caller, EdgeSession, OwnGateway } from './caller.js';

export interface Conversation {
  caller: Caller;
  agent: string;
  id: string;
}

/** What the upstream offers the widget. */
export interface Offer {
  agents: Agent[];
  defaultAgent: string;
  /** The upstream's own restrictions. Ours apply as well. */
  allowAgentSwitch?: boolean;
  maxMessageLength?: number;
}

export interface RoundRequest {
  conversation: Conversation;
  input: TurnInput;
  /** Nobody saw the conversation's last run end, so it may still be going. */
  mayBeBusy: boolean;
  /** Unique to a resumable turn, whose answer is worth finding again when the connection to the upstream breaks. */
  mark?: string;
  /** A replica that we cannot ask may have sent this very message, under the same mark. */
  mayBeRepeat?: boolean;
}

/** A resumable turn that another replica sent. */
export interface SentTurn {
  conversation: Conversation;
  mark: string;
  runId?: string;
}

export interface RoundListener {
  /** Called once, before any progress. A round that fails without it is refused as JSON, not in a stream. */
  opened(run?: { runId?: string; agent?: string }): void;
  /** The upstream's id for the run, where that helps to find it again. */
  identified?(runId: string): void;
  progress(event: ProgressEvent): void;
}

export interface Answer {
  content: string;
  usage?: Usage;
}

export interface RoundOutcome {
  result: Answer | FoyerError;
  /** The run was not seen to end. The next round should ask before it sends. */
  mayBeRunning: boolean;
  /** The message never left this replica. */
  unsent?: boolean;
  /** Another replica had sent the message, and this is the answer that it got. */
  foundEarlier?: boolean;
}

/** One message to the agent, and its answer. */
export interface Round {
  /** Never rejects. */
  readonly outcome: Promise<RoundOutcome>;
  /** Asks the upstream to stop. The outcome follows when it has. */
  abort(): void;
  /** Stops listening and leaves the run as it is. The outcome follows at once. */
  detach(): void;
  /** Leaves what the upstream sends unread until `resume`, so that one read takes several chunks. False if that would not pay. */
  pause?(): boolean;
  resume?(): void;
}

/** The transcripts that an upstream stores. */
export interface Archive {
  /** All the caller's conversations, or `undefined` if the upstream cannot say. */
  list(caller: Caller): Promise<Conversation[] | undefined>;
  /** False when the upstream says that there is no such conversation. */
  erase(conversation: Conversation): Promise<boolean>;
}

/** The port to the agent. Nothing above it knows which transport is behind it. Failures are `FoyerError`s. */
export abstract class Gateway {
  /** The conversation ids that the upstream can hold. */
  readonly conversationIds: RegExp = CONVERSATION_ID;

  /** Unset when the service signs nobody in. */
  abstract readonly accounts?: Accounts;

  /** Opens or renews a visitor's edge session, on an upstream that has them. */
  readonly attach?: (caller: Caller) => Promise<EdgeSession>;

  /** Finds the end of a run without sending anything, on an upstream whose runs outlive their connection. */
  readonly rejoin?: (turn: SentTurn) => Round;

  /** Unset where the upstream offers no way to delete a transcript. */
  readonly archive?: Archive;

  /** Whether conversations are stored upstream, and not by Foyer. */
  readonly keepsTranscripts: boolean = true;

  abstract offer(ownGateway?: OwnGateway): Promise<Offer>;

  /** The agent for a caller who asks for `requested`, or for none. A signed-in caller is bound to one. */
  async chooseAgent(requested: string | undefined, { identity, ownGateway }: Partial<Caller>): Promise<string> {
    if (identity && requested && requested !== identity.agent) throw new FoyerError('agent_not_allowed');
    return this.allowAgent(identity?.agent ?? requested, ownGateway);
  }

  protected abstract allowAgent(requested: string | undefined, ownGateway?: OwnGateway): Promise<string>;

  /** Refuses an input that the upstream could not take whole. It runs before anything is counted. */
  abstract check(input: TurnInput, turn: { agent: string; resumable: boolean }): Promise<void> | void;

  /** Sends the input, at most once. */
  abstract startRound(request: RoundRequest, listener: RoundListener): Round;

  /** Aborts a run that nobody is listening to any more. True if it was seen to stop. Never rejects. */
  abstract abortOrphan(conversation: Conversation): Promise<boolean>;

  abstract history(conversation: Conversation): Promise<HistoryMessage[]>;
}
