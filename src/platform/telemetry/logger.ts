import type { LoggerService } from '@nestjs/common';
import { pino, stdTimeFunctions } from 'pino';
import { cut } from '../../protocol/json.js';
import type { LogSettings } from '../config/settings.js';
import { StartupError } from '../startup-error.js';
import { LogOutput } from './log-output.js';

type Fields = Record<string, unknown>;

/** One JSON object a line. Pass an error as `err`. */
export abstract class Logger {
  abstract debug(fields: Fields, message: string): void;
  abstract info(fields: Fields, message: string): void;
  abstract warn(fields: Fields, message: string): void;
  abstract error(fields: Fields, message: string): void;
}

const MAX_ERROR_TEXT = 600;
const MAX_CAUSES = 3;

export function redactor(secrets: string[]): (text: string) => string {
  return (text) => secrets.reduce((shown, secret) => shown.replaceAll(secret, '[hidden]'), text);
}

export function createLogger({ level, hidden }: LogSettings): Logger {
  const redact = redactor(hidden);
  return pino(
    {
      level,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: (error: unknown) => redact(describeError(error)) },
    },
    new LogOutput(process.stdout),
  );
}

/** Message and causes only. Drivers hang the failed command on their errors, passwords and all. */
export function describeError(error: unknown, causes = MAX_CAUSES): string {
  if (!(error instanceof Error)) return typeof error === 'string' ? cut(error, MAX_ERROR_TEXT) : 'unknown error';
  const cause = error instanceof AggregateError ? (error.errors[0] as unknown) : error.cause;
  const reason = cause === undefined || causes === 0 ? '' : describeError(cause, causes - 1);
  return [cut(error.message.trim(), MAX_ERROR_TEXT), reason].filter(Boolean).join(' <- ');
}

/** Nest's own messages, which list every route at start, are of interest only when something is wrong. */
export function nestLogger(logger: Logger): LoggerService {
  const at = (level: keyof Logger) => (message: unknown) => {
    // Nest also throws it, and the command prints it.
    if (!(message instanceof StartupError)) logger[level]({ source: 'nest' }, describeError(message));
  };
  return { log: at('debug'), warn: at('warn'), error: at('error') };
}
