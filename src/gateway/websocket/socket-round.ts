import { setTimeout as sleep } from 'node:timers/promises';
import { composeMessage } from '../../page-actions/page-block.js';
import { FoyerError } from '../../protocol/errors.js';
import { fieldsOf, type JsonObject, textOf } from '../../protocol/json.js';
import type { Answer, Round, RoundListener, RoundOutcome, RoundRequest } from '../gateway.js';
import { rateLimited, toGatewayError } from '../upstream-errors.js';
import type { Connections } from './connections.js';
import { type GatewaySocket, type Reply, type SessionWatcher, SocketFailure } from './gateway-socket.js';
import { findAnswer, markedWith, sentAs } from './history-rows.js';
import { nonceOf } from './nonce.js';
import { RejoinedRound } from './rejoined-round.js';
import { readEnding, readProgress, readReply } from './run-events.js';
import { hasStopped, isRunning, QUESTION_TIMEOUT_MS, sessionKeyOf, storedRows } from './sessions.js';

/** Between a run's last event and its reply the gateway does its bookkeeping. */
const REPLY_GRACE_MS = 3000;
/** A run that says nothing for a whole interval is asked after. */
const SILENCE_MS = 5000;
/** Each question that does not find it ended doubles the intervals until the next, up to this many. */
const MAX_SILENT_INTERVALS = 6;
const BUSY_RECHECK_MS = 300;

/**
 * One `chat.send`, followed to its end. The gateway drops frames when it is busy, so the end is learnt from the first
 * of these that arrives: the reply, the run's last event, or the session turning idle.
 */
export class SocketRound implements Round, SessionWatcher {
  readonly sessionKey: string;
  readonly outcome: Promise<RoundOutcome>;
  private settle?: (outcome: RoundOutcome | Promise<RoundOutcome>) => void;
  private socket?: GatewaySocket;
  private timer?: NodeJS.Timeout;
  private successor?: Round;
  private sentAt?: number;
  /** From `run.started`. A gateway may have no run ids. */
  private runId?: string;
  private ending?: Answer | FoyerError;
  private heard = false;
  private silentIntervals = 0;
  private askAfterIntervals = 1;
  private aborting = false;

  constructor(
    private readonly connections: Connections,
    private readonly request: RoundRequest,
    private readonly listener: RoundListener,
  ) {
    this.sessionKey = sessionKeyOf(request.conversation);
    this.outcome = new Promise((resolve) => (this.settle = resolve));
    this.send().catch((error: unknown) => this.finish(toGatewayError(error), request.mayBeBusy));
  }

  abort(): void {
    if (this.sentAt === undefined) return this.finish(new FoyerError('cancelled'), this.request.mayBeBusy);
    this.aborting = true;
    this.successor?.abort();
    this.socket?.send('chat.abort', this.abortParams, (reply) => {
      if (!(reply instanceof SocketFailure) && hasStopped(reply)) this.giveUp(new FoyerError('cancelled'), false);
    });
  }

  detach(): void {
    this.successor?.detach();
    this.giveUp(new FoyerError('cancelled'), true);
  }

  pause(): boolean {
    return this.socket?.pause() ?? false;
  }

  resume(): void {
    this.socket?.resume();
  }

  onEvent({ type, runId, runKind, payload }: JsonObject): void {
    // Announcements and child runs share the session, but are not this turn.
    if (runKind || this.ending) return;
    if (type === 'run.started' && !this.runId) this.onRunStarted(textOf(runId));
    if (runId && runId !== this.runId) return;
    this.heard = true;

    const progress = readProgress(type, fieldsOf(payload));
    if (progress) return this.listener.progress(progress);
    const ending = (this.ending = readEnding(type, fieldsOf(payload)));
    if (!ending) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.giveUp(ending, true), REPLY_GRACE_MS);
  }

  /** With the run id, an abort that arrives late cannot hit the next turn. */
  private get abortParams(): object {
    return { sessionKey: this.sessionKey, runId: this.runId };
  }

  private get message(): string {
    const { input, mark } = this.request;
    return composeMessage(input) + (mark ? nonceOf(mark) : '');
  }

  private async send(): Promise<void> {
    const { conversation, mayBeBusy, mayBeRepeat } = this.request;
    // The contract refuses a signed-in user's connection as JSON, and anyone else's in the stream.
    const checksFirst = conversation.caller.identity !== undefined || mayBeBusy;
    if (!checksFirst) this.listener.opened();
    const socket = await this.connections.acquire(conversation.caller);
    if (!this.settle) return this.connections.release(conversation.caller, socket);
    this.socket = socket;
    // A message to a busy session would be merged into the run that is going on.
    if (mayBeBusy && (await this.staysBusy())) return this.finish(rateLimited(undefined), true);
    const content = mayBeRepeat ? await this.earlierAnswer() : undefined;
    if (!this.settle) return;

    if (checksFirst) this.listener.opened();
    if (content !== undefined) return this.conclude({ result: { content }, mayBeRunning: false, foundEarlier: true });
    socket.watcher = this;
    this.sentAt = Date.now();
    this.timer = setTimeout(() => void this.checkSilence(socket), SILENCE_MS);
    const params = { agentId: conversation.agent, sessionKey: this.sessionKey, message: this.message, stream: true };
    socket.send('chat.send', params, (reply) =>
      reply instanceof SocketFailure ? void this.onSocketLost(reply) : this.onReply(reply),
    );
  }

  private onRunStarted(runId: string): void {
    this.runId = runId || undefined;
    if (runId) this.listener.identified?.(runId);
    // An abort that came before the run began found nothing to stop.
    if (this.aborting) this.abort();
  }

  private onReply(reply: Reply): void {
    const { result, mayBeRunning } = readReply(reply);
    // A failed run is refused with whatever code its failure had; the event has already said what it was.
    const unexplained = result instanceof FoyerError && result.code === 'gateway_error';
    this.finish(unexplained && this.ending instanceof FoyerError ? this.ending : result, mayBeRunning);
  }

  private async onSocketLost(failure: SocketFailure): Promise<void> {
    if (!this.settle) return;
    if (this.ending) return this.finish(this.ending, true);
    if (this.request.mark) return this.rejoin();
    // The run outlives its socket, and would go on spending tokens with nobody listening.
    clearTimeout(this.timer);
    const aborted = this.connections.ask(this.request.conversation.caller, 'chat.abort', this.abortParams);
    this.finish(toGatewayError(failure), !(await aborted.then(hasStopped, () => false)));
  }

  private async staysBusy(): Promise<boolean> {
    if (!(await this.askIfRunning())) return false;
    // A run frees its session only just after it has ended.
    await sleep(BUSY_RECHECK_MS);
    return (await this.askIfRunning()) === true;
  }

  private async earlierAnswer(): Promise<string | undefined> {
    const { conversation, mark = '' } = this.request;
    const params = { agentId: conversation.agent, sessionKey: this.sessionKey };
    const rows = await this.socket?.ask('chat.history', params, QUESTION_TIMEOUT_MS).then(storedRows);
    return findAnswer(rows ?? [], markedWith(mark));
  }

  private async askIfRunning(): Promise<boolean | undefined> {
    return this.socket
      ?.ask('chat.session.status', { sessionKey: this.sessionKey }, QUESTION_TIMEOUT_MS)
      .then(isRunning);
  }

  private async checkSilence(socket: GatewaySocket): Promise<void> {
    const isDue = !this.heard && ++this.silentIntervals >= this.askAfterIntervals;
    const idle = isDue && (await this.askIfRunning().catch(() => undefined)) === false;
    if (!this.settle || this.ending || !socket.open) return;
    // The run has ended, and every frame that said so was lost.
    if (idle && !this.heard) return this.rejoin();
    if (this.heard || isDue) {
      this.silentIntervals = 0;
      this.askAfterIntervals = this.heard ? 1 : Math.min(2 * this.askAfterIntervals, MAX_SILENT_INTERVALS);
    }
    this.heard = false;
    this.timer?.refresh();
  }

  private rejoin(): void {
    const { conversation, mark } = this.request;
    const isQuestion = mark ? markedWith(mark) : sentAs(this.message, this.sentAt ?? Infinity);
    this.successor = new RejoinedRound(this.connections, { conversation, isQuestion, runId: this.runId });
    if (this.aborting) this.successor.abort();
    if (this.socket) this.socket.reusable = false;
    this.conclude(this.successor.outcome);
  }

  /** Ends without the reply. Frames of this run may still come, so the socket serves no other. */
  private giveUp(result: Answer | FoyerError, mayBeRunning: boolean): void {
    if (this.socket) this.socket.reusable = false;
    this.finish(result, mayBeRunning);
  }

  private finish(result: Answer | FoyerError, mayBeRunning: boolean): void {
    this.conclude({ result, mayBeRunning, unsent: this.sentAt === undefined });
  }

  private conclude(outcome: RoundOutcome | Promise<RoundOutcome>): void {
    const { settle, socket } = this;
    this.resume();
    this.settle = this.socket = undefined;
    clearTimeout(this.timer);
    if (socket) this.connections.release(this.request.conversation.caller, socket);
    settle?.(outcome);
  }
}
