import type { WebSocket } from 'ws';
import { cut } from '../../protocol/json.js';
import type { ControlMessage } from '../../protocol/runner/messages.js';

const CLOSE_CODES = { refused: 1008, restarting: 1012, tryLater: 1013 } as const;
export type CloseCode = keyof typeof CLOSE_CODES;

/** A close frame has room for 123 bytes. Our reasons are ASCII. */
const MAX_REASON_LENGTH = 123;

export function send(socket: WebSocket, message: ControlMessage): void {
  socket.send(JSON.stringify(message));
}

export function close(socket: WebSocket, code: CloseCode, reason: string): void {
  socket.close(CLOSE_CODES[code], cut(reason, MAX_REASON_LENGTH));
}

/** Ends a connection that never joined. Nothing more that it sends is parsed. */
export function turnAway(socket: WebSocket, code: CloseCode, reason: string): void {
  socket.removeAllListeners('message');
  // `rejected` says that trying again will not help, so a passing fault only closes.
  if (code === 'refused') send(socket, { type: 'rejected', reason });
  close(socket, code, reason);
}
