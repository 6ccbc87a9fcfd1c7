import { createInterface } from 'node:readline';
import { ChatClient } from '../../clients/browser/chat-client.js';
import type { BackendConfig } from '../../clients/browser/chat-state.js';
import { ClientError } from '../../clients/browser/client-error.js';
import { StartupError } from '../../platform/startup-error.js';
import { foyerCommand, shellWord } from '../invocation.js';
import { routeFetchTo } from '../proxies.js';
import { harmless } from '../terminal-text.js';
import { type ChatArguments, type ChatFlags, readArguments } from './arguments.js';
import { atTerminal } from './approvals.js';
import { Conversation } from './conversation.js';
import { EXIT, explain, isUnreachable } from './failures.js';
import { converse } from './interactive.js';
import { Screen } from './screen.js';
import { tokenFile } from './token-file.js';

interface Connection {
  endpoint: string;
  client: ChatClient;
  config: BackendConfig;
}

export async function chat(words: string[], flags: ChatFlags): Promise<void> {
  const given = readArguments(words, flags);
  const screen = new Screen();
  // The reader has all it wants, as `head` does.
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => code === 'EPIPE' && process.exit(0));
  let [endpoint] = given.endpoints;
  await routeFetchTo(endpoint);
  try {
    const connection = await connect(given, screen);
    ({ endpoint } = connection);
    const agent = chooseAgent(connection.config, flags.agent);
    const conversation = new Conversation(connection.client, screen, agent, flags.conversation);

    if (flags.history) await conversation.showHistory();
    else if (given.message) await conversation.send(given.message, process.stdin.isTTY ? atTerminal : undefined);
    else if (process.stdin.isTTY) await atPrompt(conversation, connection, screen);
    else await fromPipe(conversation);
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    screen.complain(explain(error, endpoint));
    process.exitCode = isUnreachable(error) || error.status === 404 ? EXIT.unreachable : EXIT.refused;
  }
}

async function connect({ endpoints, headers }: ChatArguments, screen: Screen): Promise<Connection> {
  let firstFailure: unknown;
  for (const endpoint of endpoints) {
    const client = new ChatClient({ endpoint, headers, tokens: tokenFile(endpoint, (line) => screen.note(line)) });
    try {
      return { endpoint, client, config: await client.config() };
    } catch (error) {
      firstFailure ??= error;
      if (!(error instanceof ClientError && error.status === 404)) break;
    }
  }
  throw firstFailure;
}

function chooseAgent({ agents, defaultAgent }: BackendConfig, wanted: string | undefined): string {
  if (wanted === undefined) return defaultAgent;
  const ids = agents.map(({ id }) => id);
  const name = wanted.trim();
  const agent = ids.find((id) => id === name) ?? ids.find((id) => id.toLowerCase() === name.toLowerCase());
  if (!agent) throw new StartupError(harmless(`--agent must be one of ${ids.join(', ')}.`));
  return agent;
}

async function fromPipe(conversation: Conversation): Promise<void> {
  let sent = false;
  for await (const line of createInterface({ input: process.stdin })) {
    if (!line.trim()) continue;
    await conversation.send(line);
    sent = true;
  }
  if (!sent) throw new StartupError('There is no message: give one as an argument, or on standard input.');
}

async function atPrompt(conversation: Conversation, { client, endpoint }: Connection, screen: Screen): Promise<void> {
  const { agent } = conversation;
  const { verified } = await client.session();
  screen.note(`Talking to ${agent} at ${endpoint}, ${verified ? 'signed in' : 'as an anonymous visitor'}.`);
  screen.note('Ctrl-C stops an answer. At the prompt, it leaves.\n');
  await conversation.showHistory();
  await converse(conversation, screen, endpoint);
  if (!conversation.id) return;
  const again = [endpoint, '--agent', agent, '--conversation', conversation.id].map(shellWord).join(' ');
  screen.note(`To go on later: ${foyerCommand()} chat ${again}`);
}
