import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { JsonObject } from '../../protocol/json.js';
import type { HistoryRow } from './conversations.js';
import { typedTextOf } from './page-block.js';
import type { Address, Transport } from './records.js';
import type { Failure } from './refusal.js';
import type { Ending, Run } from './script.js';
import { Transcript } from './transcript.js';

const MAX_TOOL_RESULT_BYTES = 1000;

/** A transport's side of a run. It is spoken to in the gateway's vocabulary. */
export interface RunOutput {
  event(type: string, payload?: unknown, envelope?: JsonObject): void;
  raw(frame: unknown): void;
  respond(payload: unknown): void;
  reject(failure: Failure): void;
  /** The run is over, and its response is lost. */
  abandon(): void;
  cut(): void;
}

export interface RunContext {
  address: Address;
  received: string;
  /** `received`, cut at the gateway's limit. */
  message: string;
  history: HistoryRow[];
  openOutput: (runId: string) => RunOutput;
  /** Called with no rows at the start, which creates the session. */
  store: (rows: HistoryRow[]) => void;
  release: () => void;
}

export class ScriptedRun implements Run {
  readonly id = randomUUID();
  readonly transport: Transport;
  readonly userId: string;
  readonly agent: string;
  readonly conversationId: string;
  readonly sessionKey: string;
  readonly message: string;
  readonly history: HistoryRow[];
  readonly injected: string[] = [];
  readonly ended: Promise<void>;
  aborting = false;

  private readonly output: RunOutput;
  private readonly transcript = new Transcript();
  private readonly stop = new AbortController();
  private phase: 'new' | 'started' | 'over' = 'new';
  private abortable = true;
  private toolCalls = 0;
  private markEnded?: () => void;

  constructor(private readonly context: RunContext) {
    this.transport = context.address.transport;
    this.userId = context.address.userId;
    this.agent = context.address.agent;
    this.conversationId = context.address.conversationId;
    this.sessionKey = context.address.sessionKey;
    this.message = context.message;
    this.history = context.history;
    this.output = context.openOutput(this.id);
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
    this.transcript.addUser(this.message);
  }

  get text(): string {
    return typedTextOf(this.message);
  }

  get signal(): AbortSignal {
    return this.stop.signal;
  }

  /** Announces the run if that is still to do. False once it has ended. */
  begin(): boolean {
    if (this.phase === 'new') {
      this.phase = 'started';
      this.context.store([]);
      this.output.event('run.started', { message: this.context.received });
    }
    return this.phase === 'started';
  }

  chunk(content: string, options?: { dropped?: boolean }): void {
    if (!this.begin() || !content) return;
    this.transcript.text += content;
    if (!options?.dropped) this.output.event('chunk', { content });
  }

  async stream(text: string, pauseMs = 30): Promise<void> {
    for (const word of text.split(/(?<=\s)(?=\S)/)) {
      this.chunk(word);
      await this.sleep(pauseMs);
    }
  }

  thinking(content: string): void {
    if (!this.begin()) return;
    this.transcript.thinking += content;
    this.output.event('thinking', { content });
  }

  toolCall(name: string, args: unknown = {}, id = `call_${++this.toolCalls}`): string {
    if (!this.begin()) return id;
    const narration = this.transcript.text.trim();
    const call = { id, name, arguments: args };
    if (narration) this.output.event('block.reply', { content: narration });
    this.transcript.addToolCall(call);
    this.output.event('tool.call', call);
    return id;
  }

  toolResult(id: string, result: string, { isError = false } = {}): void {
    if (!this.begin()) return;
    const bytes = Buffer.from(result);
    this.transcript.addToolResult(id, result, isError);
    this.output.event('tool.result', {
      id,
      ...this.transcript.findToolCall(id),
      is_error: isError,
      result: bytes.length > MAX_TOOL_RESULT_BYTES ? `...${bytes.subarray(-MAX_TOOL_RESULT_BYTES).toString()}` : result,
      content: isError ? result : undefined,
    });
  }

  emit(type: string, payload?: unknown, envelope?: JsonObject): void {
    // Another run's event may well come before this run's start.
    if (!envelope) this.begin();
    this.output.event(type, payload, envelope);
  }

  sendRaw(frame: unknown): void {
    this.begin();
    this.output.raw(frame);
  }

  async sleep(ms: number): Promise<void> {
    // Cheaper than a listener on the signal, and an unreferenced timer keeps no process waiting.
    await delay(ms, undefined, { ref: false });
    this.signal.throwIfAborted();
  }

  hang(): Promise<void> {
    return this.ended;
  }

  ignoreAborts(): void {
    this.abortable = false;
  }

  cutSocket(): void {
    this.begin();
    this.output.cut();
  }

  finish({ content = this.transcript.answer, usage = this.usageFor(content), ...faults }: Ending = {}): void {
    if (!this.begin()) return;
    this.phase = 'over';
    const result = { content, usage, thinking: this.transcript.thinking || undefined };
    this.context.store(this.transcript.close(content));
    if (!faults.dropTerminalEvent) this.output.event('run.completed', result);
    const answer = (): void => {
      if (faults.dropResponse || this.signal.aborted) this.output.abandon();
      else this.output.respond({ runId: this.id, ...result });
      this.release();
    };
    if (faults.responseDelayMs) setTimeout(answer, faults.responseDelayMs).unref();
    else answer();
  }

  fail(message = 'the simulated provider failed'): void {
    if (!this.begin()) return;
    this.output.event('run.failed', { error: message });
    this.refuse({ code: 'INTERNAL', message });
  }

  cancel(): void {
    if (!this.begin()) return;
    this.output.event('run.cancelled');
    this.respond({ cancelled: true });
    this.stop.abort();
  }

  refuse(failure: Failure): void {
    if (this.phase === 'over') return;
    this.output.reject(failure);
    this.release();
  }

  respond(payload: unknown): void {
    if (this.phase === 'over') return;
    this.output.respond(payload);
    this.release();
  }

  inject(message: string): void {
    this.injected.push(message);
    this.transcript.addUser(message);
    this.output.event('activity', { phase: 'injected_message' }, { runId: '' });
  }

  abort(): void {
    this.aborting = true;
    if (this.abortable) this.cancel();
  }

  /** The gateway's process is gone: nothing more is said or stored. */
  kill(): void {
    this.output.abandon();
    this.release();
    this.stop.abort();
  }

  private release(): void {
    this.phase = 'over';
    this.context.release();
    this.markEnded?.();
  }

  /** Four characters stand for a token. */
  private usageFor(content: string): JsonObject {
    const prompt = Math.ceil(this.message.length / 4);
    const completion = Math.ceil(content.length / 4);
    return { prompt_tokens: prompt, completion_tokens: completion, total_tokens: prompt + completion };
  }
}
