import { ClientError } from '../../clients/browser/client-error.js';
import { cut, itemsOf, textOf } from '../../protocol/json.js';
import type { HistoryMessage, HistoryToolCall, ToolResultEvent, TurnEvent } from '../../protocol/wire.js';
import type { Screen } from './screen.js';

const MAX_DETAIL = 200;

/** Shows one turn as it happens. An `error` event is thrown. */
export class TurnView {
  private shown = '';
  /** The final text may leave out what the agent said before it called a tool. */
  private shownSinceTool = '';

  constructor(private readonly screen: Screen) {}

  show(event: TurnEvent): void {
    switch (event.type) {
      case 'start':
      case 'approval':
        return;
      case 'thinking':
        return this.screen.murmur(event.text);
      case 'delta':
        return this.say(event.text);
      case 'tool_call':
        this.shownSinceTool = '';
        return this.screen.note(callLine(event));
      case 'tool_result':
        return this.screen.note(resultLine(event));
      case 'done':
        return this.complete(event.content.trim());
      case 'error':
        throw ClientError.ofEvent(event);
    }
  }

  /** A call that was taken out of the answer leaves a blank line on each side. One will do. */
  private say(text: string): void {
    const followsCall = this.shownSinceTool === '' && this.shown.endsWith('\n\n');
    this.screen.say(followsCall ? text.replace(/^\n+/, '') : text);
    this.shown += text;
    this.shownSinceTool += text;
  }

  /** Deltas can be lost or revised on the way. The final text is the answer, though it may be spaced differently. */
  private complete(content: string): void {
    const answer = unspaced(content);
    if (!unspaced(this.shown).endsWith(answer)) {
      const start = [this.shown, this.shownSinceTool].find((text) => answer.startsWith(unspaced(text)));
      if (start === undefined) this.screen.note('The final answer differs from what was streamed:');
      this.screen.say(start ? restAfter(start, content) : content);
    }
    this.screen.endLine();
  }
}

const unspaced = (text: string): string => text.replace(/\s+/g, '');

/** `content` begins with `start`, spacing aside. */
function restAfter(start: string, content: string): string {
  const rest = content
    .split(/(?<=\S)/)
    .slice(unspaced(start).length)
    .join('');
  return start === start.trimEnd() ? rest : rest.trimStart();
}

export function showHistory(screen: Screen, messages: HistoryMessage[]): void {
  for (const { role, content, thinking, toolCalls } of messages) {
    if (thinking) screen.note(textOf(thinking));
    for (const call of itemsOf(toolCalls) as HistoryToolCall[]) {
      screen.note(callLine(call));
      if (call.status !== 'running') screen.note(resultLine({ ...call, isError: call.status === 'error' }));
    }
    screen.say(role === 'user' ? `${textOf(content).replace(/^/gm, '> ')}\n` : `${textOf(content)}\n\n`);
  }
}

function callLine(call: { name: string; arguments?: unknown }): string {
  return `→ ${oneLine(call.name, call.arguments)}`;
}

function resultLine({ name, isError, unknown, result }: Omit<ToolResultEvent, 'type' | 'id'>): string {
  return `← ${oneLine(isError ? `${name} ${unknown ? 'may or may not have run' : 'failed'}` : name, result)}`;
}

function oneLine(label: string, detail: unknown = ''): string {
  const line = `${label} ${typeof detail === 'string' ? detail : JSON.stringify(detail)}`.replace(/\s+/g, ' ').trim();
  return line.length > MAX_DETAIL ? `${cut(line, MAX_DETAIL)}…` : line;
}
