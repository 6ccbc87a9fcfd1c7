import type { JsonObject } from '../../protocol/json.js';
import type { HistoryRow } from './conversations.js';
import type { Address } from './records.js';
import type { Failure } from './refusal.js';

/**
 * Plays the agent for one message. The run finishes when the script returns, and fails if it throws.
 * A string is streamed as one chunk.
 */
export type Script = string | ((run: Run, gateway: Controls) => unknown);

export interface Ending {
  /** The final text. By default, the cleaned chunks since the last tool call. */
  content?: string;
  usage?: unknown;
  /** Lose the `res`. Over CCP the stream closes without `done`. */
  dropResponse?: boolean;
  /** Lose `run.completed`. */
  dropTerminalEvent?: boolean;
  /** The gap between `run.completed` and the `res`, during which the session stays busy. */
  responseDelayMs?: number;
}

/** One run of the agent, on any transport. Once it has ended, only `emit` and `sendRaw` still send anything. */
export interface Run extends Readonly<Address> {
  readonly id: string;
  /** What the agent reads: page block included, and cut at the gateway's limit. */
  readonly message: string;
  /** What the visitor typed: the message without Foyer's blocks and nonce. */
  readonly text: string;
  /** The conversation before this run. */
  readonly history: readonly HistoryRow[];
  /** Messages that the `goclaw` profile merged into this run. */
  readonly injected: readonly string[];
  /** Fires when the run is aborted, or the simulator stops. */
  readonly signal: AbortSignal;

  /** A `dropped` chunk counts towards the final text, but is never delivered. */
  chunk(text: string, options?: { dropped?: boolean }): void;
  /** Streams word by word. */
  stream(text: string, pauseMs?: number): Promise<void>;
  thinking(text: string): void;
  /** Returns the call's id. Text streamed before it is repeated as `block.reply`, and left out of the final text. */
  toolCall(name: string, args?: unknown, id?: string): string;
  toolResult(id: string, result: string, options?: { isError?: boolean }): void;
  /** Any agent event. `envelope` replaces fields such as `runId`, `sessionKey` and `userId`; `undefined` removes one. */
  emit(type: string, payload?: unknown, envelope?: JsonObject): void;
  /** Any frame, to the sender alone. A string is written as it is. */
  sendRaw(frame: unknown): void;

  /** Throws after an abort, which ends the script. */
  sleep(ms: number): Promise<void>;
  /** Waits until something else ends the run. */
  hang(): Promise<void>;
  /** From now on an abort answers `forced`, and the run goes on. */
  ignoreAborts(): void;
  /** Breaks the sender's connection. The run goes on. */
  cutSocket(): void;

  finish(ending?: Ending): void;
  /** `run.failed`, then an `INTERNAL` error with this text. */
  fail(message?: string): void;
  /** Ends as if someone else had aborted it. */
  cancel(): void;
  /** Answers with an error. Before the script's first output or `await`, no run is seen to start. */
  refuse(failure: Failure): void;
  /** Answers with any payload, such as `{ injected: true }`, and no terminal event. */
  respond(payload: unknown): void;
}

/** What a gateway does on its own. `conversation` is a conversation id or a session key. */
export interface Controls {
  /** A further run on the same key that nobody asked for, as when a subagent reports back. */
  announce(conversation: string, text: string): void;
  /** Deletes all but the last rows. */
  compact(conversation: string, keep?: number): void;
  /** Sends `shutdown`. After the grace, those sockets and their runs end unanswered, as in a restart. */
  shutdown(graceMs?: number): void;
}
