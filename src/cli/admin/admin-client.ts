import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { ANY_SIZE, isSuccess, Outbound, readJson } from '../../platform/http/outbound.js';
import { StartupError } from '../../platform/startup-error.js';
import { fieldsOf, textOf } from '../../protocol/json.js';
import { configuredProxies } from '../proxies.js';
import { harmless } from '../terminal-text.js';
import type { AdminFlags } from './admin-command.js';
import { type AdminTarget, readAdminTarget } from './admin-target.js';

/** Longer than a dispatch may take. */
const ANSWER_TIMEOUT_MS = 10 * 60_000;

export interface AdminCall {
  /** POST when there is a body, and GET otherwise. */
  method?: Dispatcher.HttpMethod;
  query?: Record<string, string | number | undefined>;
  headers?: Record<string, string>;
  body?: object;
}

/** Calls `/admin/v1`. Whatever goes wrong is a `StartupError`, which the command prints without a stack. */
export class AdminClient {
  private readonly outbound = new Outbound(configuredProxies(), ANY_SIZE);

  constructor(
    flags: AdminFlags,
    readonly target: AdminTarget = readAdminTarget(flags),
  ) {}

  async json<T>(path: string, call: AdminCall = {}): Promise<T> {
    const { status, body } = await readJson(await this.send(path, call));
    if (body === undefined && status !== 204) throw this.notFoyer(status);
    return body as T;
  }

  /** For an answer of any length. Once it has begun, it has no deadline. */
  async stream(path: string, call: AdminCall = {}): Promise<Readable> {
    return (await this.send(path, call)).body;
  }

  private async send(
    path: string,
    { method, query = {}, headers: more, body }: AdminCall,
  ): Promise<Dispatcher.ResponseData> {
    const url = new URL(`${this.target.url}/admin/v1${path}`);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), ANSWER_TIMEOUT_MS);
    const headers = { ...more, authorization: `Bearer ${this.target.token}` };
    const response = await this.outbound
      .stream(url.href, { method, headers, body }, patience.signal)
      .catch(({ message, code }: NodeJS.ErrnoException) => {
        throw new StartupError(
          `No answer from ${this.target.url} (${message || code}). Is Foyer running there? See --url.`,
        );
      })
      .finally(() => clearTimeout(timer));
    if (isSuccess(response.statusCode)) return response;

    const { message, code } = fieldsOf(fieldsOf((await readJson(response)).body).error);
    throw code
      ? new StartupError(harmless(`${textOf(message)} (${textOf(code)})`))
      : this.notFoyer(response.statusCode);
  }

  private notFoyer(status: number): StartupError {
    return new StartupError(`${this.target.url} answered ${status}, but not as Foyer's admin API does. See --url.`);
  }
}
