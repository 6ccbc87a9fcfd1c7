import { Environment, loadVariables } from '../../platform/config/environment.js';
import { readHttp } from '../../platform/config/read-settings.js';
import { StartupError } from '../../platform/startup-error.js';
import { CONVERSATION_ID } from '../../protocol/wire.js';
import { baseUrlIn, headersIn } from '../request-flags.js';

export interface ChatFlags {
  agent?: string;
  conversation?: string;
  history?: true;
  header?: string[];
}

export interface ChatArguments {
  /** The base URLs to try, in order. */
  endpoints: [string, ...string[]];
  message?: string;
  headers: Record<string, string>;
}

const SCHEME = /^[a-z]+:\/\/\S*$/i;
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/\S*)?$/i;
const BARE_HOST = /^[\w-]+(\.[\w-]+)+(:\d+)?(\/\S*)?$/;

export function readArguments(words: string[], flags: ChatFlags): ChatArguments {
  const url = urlIn(words[0]?.trim() ?? '');
  const rest = words.slice(url ? 1 : 0);
  const message = rest.length > 0 ? rest.join(' ') : undefined;
  if (message?.trim() === '') throw new StartupError('The message is empty.');
  if (flags.conversation !== undefined && !CONVERSATION_ID.test(flags.conversation)) {
    throw new StartupError('--conversation must be 6 to 64 letters, digits, _ or -.');
  }
  if (flags.history && (!flags.conversation || message)) {
    throw new StartupError('--history needs --conversation, and takes no message.');
  }
  return { endpoints: url ? endpointsAt(url) : [localEndpoint()], message, headers: extraHeaders(flags.header ?? []) };
}

/** The first word is either the URL or the start of the message. */
function urlIn(word: string): string | undefined {
  if (SCHEME.test(word)) return word;
  if (LOOPBACK.test(word)) return `http://${word}`;
  if (BARE_HOST.test(word)) {
    throw new StartupError(`If ${word} is the URL, begin it with https:// or http://. If not, put the URL before it.`);
  }
  return undefined;
}

function endpointsAt(url: string): ChatArguments['endpoints'] {
  const base = baseUrlIn(url, 'The address');
  return new URL(base).pathname === '/' ? [base + readHttp(new Environment({})).basePath, base] : [base];
}

/** Where a Foyer that was started in this folder listens. */
function localEndpoint(): string {
  const { PORT, FOYER_BASE_PATH } = loadVariables();
  const env = new Environment({ PORT, FOYER_BASE_PATH });
  const { host, port, basePath } = readHttp(env);
  env.check();
  return `http://${host}:${port}${basePath}`;
}

function extraHeaders(lines: string[]): Record<string, string> {
  const headers = headersIn(lines);
  const own = Object.keys(headers).find((name) => /^(authorization|content-type|content-length|host)$/.test(name));
  if (own) throw new StartupError(`--header cannot set ${own}: the chat sets it itself.`);
  return headers;
}
