import { readActionCalls } from '../../../protocol/action-blocks.js';
import type { TurnEvent } from '../../../protocol/wire.js';
import { runCalls } from '../actions/action-round.js';
import { RunnerApprovals } from '../actions/runner-approvals.js';
import { ClientError } from '../client-error.js';
import { type ConversationContext, isResumable } from './conversation-context.js';
import { sleep } from '../patience.js';
import type { SavedTurn } from '../storage/saved-chats.js';
import { placeOf, type Transcript } from './transcript.js';

/** With the minute for which a request is retried, less than the five for which the backend remembers its key. */
export const KEY_LIFE_MS = 3 * 60_000;
const MAX_RESULT_WAITS = 5;
/** After these the message is not offered for sending again, even if the answer has shown nothing. */
const FINAL_CODES = ['cancelled', 'too_many_rounds', 'action_unreported'];

/** The page is read now, and not again: a key stands for one content. */
export function newTurn(
  { actions, agent, config, record }: ConversationContext,
  transcript: Transcript,
  { key, round, message }: Pick<SavedTurn, 'key' | 'round'> & { message: string },
): SavedTurn {
  const { id: conversationId, actionsHash } = record.read();
  const manifest = actions.manifest();
  const offer = manifest.length > 0 && { actions: manifest, actionsHash };
  const canApprove = config.extensions?.includes('approvals') || undefined;
  const request = { message, agent, conversationId, ...offer, pageContext: actions.context(), canApprove };
  return { key, round, request, repeats: transcript.repeatsOf(message), createdAt: Date.now() };
}

/** Derived, so that two tabs which both took the next step would still send one message. */
const keyAfter = (key: string): string => key.replace(/\d+$/, (step) => String(Number(step) + 1));

/** One visitor message and all that follows from it: the answer, its calls, their results and the next answer. */
export class Exchange {
  private actionsHash?: string;
  private started = false;

  constructor(
    private readonly context: ConversationContext,
    private readonly transcript: Transcript,
    public turn: SavedTurn,
    private readonly signal: AbortSignal,
  ) {}

  /** Takes it to its end, from wherever it stands. Only the tab that holds the conversation's lock may. */
  async lead(): Promise<void> {
    const { context, transcript, signal } = this;
    this.save({});
    try {
      for (;;) {
        const isTakenOver = this.turn.answer !== undefined;
        const answer = this.turn.answer ?? (await this.deliver());
        signal.throwIfAborted();
        const { key, round, request } = this.turn;
        const calls = request.actions ? readActionCalls(answer) : [];
        if (calls.length === 0) break;
        if (round >= context.maxActionRounds) {
          throw new ClientError('too_many_rounds', 'The assistant was stopped after too many actions in a row.');
        }
        this.save({ answer });
        context.cell.update({ status: 'acting' });
        const message = await runCalls(context, transcript, { key, isTakenOver }, calls, signal);
        signal.throwIfAborted();
        this.turn = newTurn(context, transcript, { key: keyAfter(key), round: round + 1, message });
        this.save({});
        transcript.ask(message);
      }
    } catch (error) {
      signal.throwIfAborted();
      this.wrapUp(ClientError.from(error));
      throw error;
    }
    context.record.change({ turn: undefined });
    transcript.end('stopped');
  }

  /** Shows a turn that another tab leads. */
  async watch(): Promise<void> {
    await this.listen(false);
  }

  /** Whether the backend has yet to confirm the visitor's own message. */
  get isUnconfirmed(): boolean {
    return this.turn.round === 0 && !this.started && !this.turn.turnId && !this.transcript.hasOutput;
  }

  /** The visitor can send their own message again. Results wait for the limit here, or they would be lost. */
  private async deliver(): Promise<string> {
    for (let waits = 0; ; waits++) {
      try {
        return await this.listen(true);
      } catch (error) {
        this.signal.throwIfAborted();
        const { cooldownMs, code } = ClientError.from(error);
        if (code === 'stream_lost') return await this.recover();
        if (!cooldownMs || this.turn.round === 0 || this.transcript.hasOutput || waits >= MAX_RESULT_WAITS) throw error;
        this.prepareToResend();
        this.context.cell.update({ status: 'waiting' });
        this.context.cell.coolDown(cooldownMs);
        await sleep(cooldownMs, this.signal);
      }
    }
  }

  private async listen(leading: boolean): Promise<string> {
    const { cell, record } = this.context;
    this.started = false;
    cell.update({ status: this.turn.turnId ? 'streaming' : 'sending' });
    for await (const event of this.withApprovals(this.events())) {
      this.signal.throwIfAborted();
      if (event.type === 'error') throw ClientError.ofEvent(event);
      this.started = true;
      cell.update({ status: 'streaming' });
      if (event.type === 'done') {
        if (leading && this.actionsHash) record.change({ actionsHash: this.actionsHash });
        return this.transcript.complete(event.content);
      }
      if (event.type !== 'start') {
        this.transcript.add(event);
      } else if (leading) {
        this.actionsHash = event.actionsHash;
        record.change({ id: event.conversationId });
        cell.update({ conversationId: event.conversationId });
        this.save({ turnId: event.turnId });
      }
    }
    throw ClientError.streamLost();
  }

  /** Their cards last no longer than the events do. */
  private async *withApprovals(events: AsyncIterable<TurnEvent>): AsyncGenerator<TurnEvent> {
    const approvals = new RunnerApprovals(this.context);
    try {
      for await (const event of events) {
        if (event.type === 'approval' && !this.signal.aborted) approvals.hear(event);
        yield event;
      }
    } finally {
      approvals.closeAll();
    }
  }

  private events(): AsyncIterable<TurnEvent> {
    const { client, agent, cell, record } = this.context;
    const { key, request, turnId, sentAt } = this.turn;
    const onConnection = (connected: boolean): void => {
      const status = this.started || turnId ? 'streaming' : 'sending';
      if (!this.signal.aborted) cell.update({ status: connected ? status : 'reconnecting' });
    };
    const options = { signal: this.signal, onConnection };
    if (turnId) return client.follow({ agent, conversationId: record.read().id, turnId }, options);
    if (!sentAt) this.save({ sentAt: Date.now() });
    else if (!isResumable(this.context) || Date.now() - sentAt > KEY_LIFE_MS) throw ClientError.streamLost();
    return client.chat(request, { ...options, idempotencyKey: key });
  }

  /** The events are gone, but the run may have ended well. */
  private async recover(): Promise<string> {
    const { client, agent, record } = this.context;
    const history = await client.history(record.read().id, agent, this.signal);
    this.signal.throwIfAborted();
    const place = placeOf(this.turn, history);
    const row = place < 0 ? undefined : history[place + 1];
    if (!row) throw ClientError.streamLost();
    return this.transcript.complete(row.content, row);
  }

  /** Decides what a failure leaves behind: a turn to take up again, text for the composer, or neither. */
  private wrapUp({ code, isUnanswered }: ClientError): void {
    const { transcript, context, turn } = this;
    const isSilent = !transcript.hasOutput && !FINAL_CODES.includes(code);
    if (isUnanswered && (turn.turnId || turn.round > 0)) return;
    if (isSilent && turn.round > 0 && code !== 'stream_lost' && code !== 'idempotency_key_reused') {
      return this.prepareToResend();
    }
    context.record.change({ turn: undefined });
    if (isSilent && turn.round === 0) {
      transcript.retract();
      context.cell.giveBack(turn.request.message);
    }
  }

  /** The old key would only replay the refusal. */
  private prepareToResend(): void {
    this.save({ key: keyAfter(this.turn.key), sentAt: undefined, turnId: undefined });
  }

  private save(changes: Partial<SavedTurn>): void {
    this.turn = { ...this.turn, ...changes };
    this.context.record.change({ turn: this.turn, lastKey: this.turn.key });
  }
}
