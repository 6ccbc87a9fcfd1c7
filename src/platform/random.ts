import { randomBytes } from 'node:crypto';

const STOCK_BYTES = 4096;

let stock = Buffer.alloc(0);

/** Like `randomBytes`, which costs as much for twelve bytes as for thousands. No byte is given out twice. */
export function freshBytes(length: number): Buffer {
  if (stock.length < length) stock = randomBytes(Math.max(length, STOCK_BYTES));
  const bytes = stock.subarray(0, length);
  stock = stock.subarray(length);
  return bytes;
}
