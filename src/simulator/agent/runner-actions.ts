import {
  findBlocks,
  formatBlock,
  RESULT_FENCE,
  RUNNER_CALL_FENCE,
  RUNNER_RESULT_FENCE,
} from '../../protocol/action-blocks.js';
import { fieldsOf, itemsOf, type JsonObject, parseJson, textOf } from '../../protocol/json.js';
import { pageBlockLine, runnerBlockOf, typedTextOf } from '../core/page-block.js';
import type { Run } from '../core/script.js';

/** How Foyer names a runner's action to a model. */
const toolNameOf = (action: string): string => `SERVER_${action.replaceAll('.', '_')}`;

const namesIn = (json = ''): string[] => itemsOf(parseJson(json)).map((item) => textOf(fieldsOf(item).name));

export function isOffered({ message }: Run, action: string): boolean {
  const listed = /^Actions: (.*)$/m.exec(runnerBlockOf(message))?.[1];
  return namesIn(listed).includes(action) || namesIn(pageBlockLine(message, 'Tools')).includes(toolNameOf(action));
}

/** The result that this message brings for one of `actions`. One that comes with the visitor's words is old news. */
export function resultFor({ message, text }: Run, actions: string[]): JsonObject | undefined {
  // A model's tool messages reach a script as the page's results do.
  const blocks = text.trim() ? findBlocks(text, RESULT_FENCE) : findBlocks(runnerBlockOf(message), RUNNER_RESULT_FENCE);
  return blocks.map(({ body }) => fieldsOf(parseJson(body))).findLast(({ name }) => actions.includes(textOf(name)));
}

/** What the visitor last typed, before the rounds of results. */
export function lastQuestion({ history }: Run): string {
  const typed = history.filter(({ role }) => role === 'user').map(({ content }) => typedTextOf(content).trim());
  return typed.findLast((text) => text && !text.startsWith('```')) ?? '';
}

export async function sayAndCallRunner(run: Run, words: string, name: string, args: JsonObject): Promise<void> {
  if (!pageBlockLine(run.message, 'Tools')) {
    return run.stream(`${words}\n\n${formatBlock(RUNNER_CALL_FENCE, { id: 'call-1', name, args })}`);
  }
  await run.stream(words);
  run.toolCall(toolNameOf(name), args);
}
