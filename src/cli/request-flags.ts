import { Expected } from '../platform/config/environment.js';
import { baseUrl } from '../platform/config/parsers.js';
import { StartupError } from '../platform/startup-error.js';

/** `name` begins the message for a bad one. */
export function baseUrlIn(text: string, name: string): string {
  try {
    return baseUrl(text.trim());
  } catch (error) {
    throw error instanceof Expected ? new StartupError(`${name} must be ${error.message}.`) : error;
  }
}

/** Reads `--header` flags, to lower-case names. Errors never quote a header, which may hold a login. */
export function headersIn(lines: string[]): Record<string, string> {
  const headers = new Headers();
  for (const line of lines) {
    const [, name, value] = /^([\w-]+)\s*:\s*([\t\x20-\x7e]*)$/.exec(line.trim()) ?? [];
    if (!name || value === undefined) throw new StartupError("--header must be 'Name: value', in ASCII on one line.");
    headers.append(name, value);
  }
  return Object.fromEntries(headers);
}
