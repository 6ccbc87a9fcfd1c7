import { formatBlock, RESULT_FENCE } from '../../protocol/action-blocks.js';
import { fieldsOf, itemsOf, type JsonObject, parseJson, textOf } from '../../protocol/json.js';
import type { Engine } from '../core/engine.js';
import type { Endpoint, HttpCall } from '../core/http.js';
import { typedTextOf, withPageBlockLine } from '../core/page-block.js';
import type { Address } from '../core/records.js';
import { Refusal } from '../core/refusal.js';
import { CompletionStream } from './completion-stream.js';
import { dialectOf } from './dialects.js';
import { OVERFLOW, refuse } from './errors.js';
import { faultInRequest } from './request-rules.js';

/** Chat completions, at OpenAI's path and at both of Azure's. */
export function modelEndpoints(engine: Engine): Endpoint[] {
  const path = /^(?:\/v1|\/openai\/v1|\/openai\/deployments\/([^/]+))\/chat\/completions$/;
  return [{ route: 'model.chat', method: 'POST', path, refuse, handle: (call) => complete(engine, call) }];
}

function complete(engine: Engine, call: HttpCall): void {
  const { headers, response, param: deployment } = call;
  const request = fieldsOf(call.body);
  authenticate(engine, call);
  const dialect = dialectOf(deployment || request.model);
  if (!dialect) throw new Refusal('model_not_found', 'The model does not exist.', { status: 404 });
  const fault = faultInRequest(request, dialect);
  if (fault) return refuse(response, { code: 'invalid_request', message: fault }, dialect);
  if (JSON.stringify(request.messages).length / 4 > engine.settings.modelContextTokens)
    return refuse(response, { code: OVERFLOW }, dialect);

  // The API has no conversations. Foyer names its own in headers, by which a script is chosen.
  const [agent, conversationId] = [textOf(headers['x-foyer-agent']), textOf(headers['x-foyer-conversation'])];
  const sessionKey = `model:${agent}:${conversationId}`;
  const address: Address = { transport: 'model', userId: '', agent, conversationId, sessionKey };
  const message = messageIn(request);
  engine.record('sends', { ...address, message });
  engine.startRun(address, message, (runId) => {
    response.once('close', () => {
      if (response.writableEnded) return;
      engine.record('aborts', { ...address, runId });
      void engine.abort(engine.runsOf(sessionKey).filter(({ id }) => id === runId));
    });
    return new CompletionStream(response, request, dialect, runId);
  });
}

/** Azure's deployments need `api-version`, and take a bearer token for one of Entra's, never for the key. */
function authenticate({ settings }: Engine, { headers, response, param: deployment }: HttpCall): void {
  if (deployment && !response.req.url?.includes('api-version='))
    throw new Refusal('404', 'Resource not found', { status: 404 });
  const key = textOf(headers['api-key'] ?? (deployment ? '' : headers.authorization?.replace(/^Bearer /, '')));
  if (key !== settings.token)
    throw new Refusal('invalid_api_key', `Incorrect API key provided: ${key}`, { status: 401 });
}

/** What a script reads: all that follows the last answer, with results as blocks and the tools in the page block. */
function messageIn({ messages, tools }: JsonObject): string {
  const all = itemsOf(messages).map(fieldsOf);
  const news = all.slice(all.findLastIndex(({ role }) => role === 'assistant' || role === 'system') + 1);
  const parts = news.map(({ role, content }) => {
    const words = typedTextOf(textOf(content));
    return role === 'tool' ? formatBlock(RESULT_FENCE, parseJson(words)) : words;
  });
  const last = textOf(news.at(-1)?.content);
  const message = last.slice(0, last.length - typedTextOf(last).length) + parts.join('\n\n');
  const offered = itemsOf(tools).map((tool) => fieldsOf(tool).function);
  return offered.length > 0 ? withPageBlockLine(message, 'Tools', JSON.stringify(offered)) : message;
}
