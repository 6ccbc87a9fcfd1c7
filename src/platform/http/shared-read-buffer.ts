import type { OnReadOpts, Socket } from 'node:net';

const buffer = Buffer.allocUnsafeSlow(64 * 1024);

/** For a socket's `onread`. Node otherwise allocates 64 KiB for each read, and a chunk is a few hundred bytes. */
export const SHARED_READ_BUFFER: OnReadOpts = {
  buffer,
  callback(this: Socket, length: number): boolean {
    const data = Buffer.allocUnsafe(length);
    buffer.copy(data, 0, 0, length);
    this.emit('data', data);
    return true;
  },
};
