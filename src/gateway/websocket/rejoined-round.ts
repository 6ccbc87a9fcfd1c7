import { FoyerError } from '../../protocol/errors.js';
import { fieldsOf, type JsonObject } from '../../protocol/json.js';
import type { Answer, Conversation, Round, RoundOutcome } from '../gateway.js';
import { toGatewayError } from '../upstream-errors.js';
import type { Connections } from './connections.js';
import { type GatewaySocket, type Reply, type SessionWatcher, SocketFailure } from './gateway-socket.js';
import { findAnswer, type QuestionTest } from './history-rows.js';
import { readEnding } from './run-events.js';
import { hasStopped, isRunning, QUESTION_TIMEOUT_MS, sessionKeyOf, storedRows } from './sessions.js';

const LOOK_INTERVAL_MS = 1500;
/** Of a gateway that cannot be reached. One that is away for longer has lost its runs. */
const MAX_FAILED_LOOKS = 15;

export interface LostRun {
  conversation: Conversation;
  /** Recognises the run's own message in history. */
  isQuestion: QuestionTest;
  runId?: string;
}

/**
 * Finds the end of a run whose socket, reply or replica was lost. It never sends the message again, and reports no
 * progress, since some has been missed.
 */
export class RejoinedRound implements Round, SessionWatcher {
  readonly sessionKey: string;
  readonly outcome: Promise<RoundOutcome>;
  private settle?: (outcome: RoundOutcome) => void;
  private socket?: GatewaySocket;
  private wake?: () => void;
  /** Of a run in this session that may or may not be ours. */
  private overheard?: Answer | FoyerError;
  private aborting = false;
  private foundIdle = false;

  constructor(
    private readonly connections: Connections,
    private readonly run: LostRun,
  ) {
    this.sessionKey = sessionKeyOf(run.conversation);
    this.outcome = new Promise((resolve) => (this.settle = resolve));
    void this.keepLooking();
  }

  abort(): void {
    this.aborting = true;
    this.wake?.();
  }

  detach(): void {
    this.finish(new FoyerError('cancelled'), true);
  }

  onEvent({ type, runId, runKind, payload }: JsonObject): void {
    const ending = runKind ? undefined : readEnding(type, fieldsOf(payload));
    if (!ending) return;
    if (this.run.runId && runId === this.run.runId) return this.finish(ending, true);
    if (!this.run.runId) this.overheard = ending;
    this.wake?.();
  }

  private async keepLooking(): Promise<void> {
    for (let failures = 0; this.settle;) {
      const { aborting, overheard } = this;
      try {
        await this.look();
        failures = 0;
      } catch (error) {
        const passing = error instanceof SocketFailure || (error as Error).cause instanceof SocketFailure;
        if (!passing || ++failures >= MAX_FAILED_LOOKS) this.finish(toGatewayError(error), true);
      }
      if (aborting === this.aborting && overheard === this.overheard) await this.rest();
    }
    this.socket?.close();
  }

  private async look(): Promise<void> {
    const { conversation, runId, isQuestion } = this.run;
    if (!this.socket?.open) this.socket = await this.connections.acquire(conversation.caller);
    if (!this.settle) return;
    const { socket, sessionKey, overheard } = this;
    socket.watcher = this;
    const ask = (method: string, params?: object): Promise<Reply> =>
      socket.ask(method, { sessionKey, ...params }, QUESTION_TIMEOUT_MS);

    if (this.aborting && hasStopped(await ask('chat.abort', { runId })))
      return this.finish(new FoyerError('cancelled'), false);
    const running = isRunning(await ask('chat.session.status'));
    const failure = overheard instanceof FoyerError ? overheard : undefined;
    if (running && (failure || !overheard)) return;

    // A gateway that cannot say whether it is running stores nothing until the run has ended, either.
    const content = findAnswer(storedRows(await ask('chat.history', { agentId: conversation.agent })), isQuestion);
    const mayBeRunning = running !== false;
    if (content !== undefined) return this.finish(withUsageOf(overheard, content), mayBeRunning);
    if (failure) return this.finish(failure, mayBeRunning);
    if (mayBeRunning) return;
    // A message that was sent a moment ago may not have become a run yet.
    if (this.foundIdle) this.finish(neverAnswered(), false);
    this.foundIdle = true;
  }

  private async rest(): Promise<void> {
    if (!this.settle) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, LOOK_INTERVAL_MS);
      this.wake = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private finish(result: Answer | FoyerError, mayBeRunning: boolean): void {
    this.settle?.({ result, mayBeRunning });
    this.settle = undefined;
    this.socket?.close();
    this.wake?.();
  }
}

/** Only history says which answer is ours, and only the event has its usage. */
function withUsageOf(overheard: Answer | FoyerError | undefined, content: string): Answer {
  return overheard && 'content' in overheard && overheard.content === content ? overheard : { content };
}

function neverAnswered(): FoyerError {
  return new FoyerError('gateway_error', {
    cause: 'the session is idle, and its history holds no answer to this message',
  });
}
