import { type JsonObject, textOf } from '../../protocol/json.js';
import type { Conversation, HistoryRow } from '../core/conversations.js';
import { countOf } from '../core/count-of.js';
import { typedTextOf } from '../core/page-block.js';
import type { Address } from '../core/records.js';
import { rateLimitFailure, Refusal } from '../core/refusal.js';
import type { CcpSettings } from '../core/settings.js';
import { checkId, type Visit } from './admission.js';
import { ChatStream } from './chat-stream.js';

const USUAL_HISTORY_ROWS = 50;

export function chat(visit: Visit): void {
  const { engine, body, response } = visit;
  const { settings } = engine;
  const address = addressOf(visit);
  const message = textOf(body.message);
  engine.record('sends', { ...address, message });
  if (!message.trim()) throw new Refusal('invalid_request', 'message is required');
  if (typedTextOf(message).length > (settings.ccp.maxMessageChars ?? Infinity)) {
    throw new Refusal('message_too_large', 'the message is too long');
  }
  const waitMs = engine.limiter.take(address.userId, settings.rateLimitRpm);
  if (waitMs > 0) throw Refusal.of(rateLimitFailure('ccp', waitMs));
  if (engine.runsOf(address.sessionKey).length > 0) throw new Refusal('run_in_progress', 'the session is busy');
  engine.startRun(address, message, (runId) => new ChatStream(response, settings, { ...address, runId }));
}

export async function abort(visit: Visit): Promise<unknown> {
  const { engine, body } = visit;
  const runId = textOf(body.run_id) || undefined;
  engine.record('aborts', { ...addressOf(visit), runId });
  const runs = engine.runsOf(conversationOf(visit).sessionKey);
  await engine.abort(runs.filter((run) => !runId || run.id === runId));
  return { aborted: true };
}

export function history(visit: Visit): unknown {
  const { ccp } = visit.engine.settings;
  const { conversationId, rows } = conversationOf(visit);
  const messages = rows
    .filter(({ role }) => ccp.leaky || role === 'user' || role === 'assistant')
    .slice(-(countOf(visit.body.limit) || USUAL_HISTORY_ROWS))
    .map((row) => publish(row, rows, ccp));
  return { conversation_id: conversationId, messages };
}

function publish(row: HistoryRow, rows: HistoryRow[], { leaky, ...ccp }: CcpSettings): JsonObject {
  const { role, content, thinking, created_at } = row;
  const calls = row.tool_calls?.map((call) => {
    const result = rows.slice(rows.indexOf(row)).find((later) => later.tool_call_id === call.id);
    const failed = result?.is_error === true;
    const leaked = leaky ? { arguments: call.arguments, result: result?.content } : {};
    return { id: call.id, name: call.name, status: failed ? 'error' : 'done', is_error: failed, ...leaked };
  });
  return {
    role,
    content,
    thinking: ccp.showThinking || leaky ? thinking : undefined,
    tool_calls: ccp.showToolActivity || leaky ? calls : undefined,
    created_at,
  };
}

/** A conversation belongs to its actor, whichever agent it is with. */
function addressOf({ engine, body, visitorId, agent, identity }: Visit): Address {
  const conversationId = checkId(body.conversation_id, 'conversation_id');
  const userId = identity?.userId ?? `wcv:${engine.settings.ccp.integrationId}:${visitorId}`;
  return { transport: 'ccp', userId, agent, conversationId, sessionKey: `ccp:${userId}:${conversationId}` };
}

function conversationOf(visit: Visit): Conversation {
  const conversation = visit.engine.conversations.find(addressOf(visit));
  if (!conversation) throw new Refusal('not_found', 'no such conversation');
  return conversation;
}
