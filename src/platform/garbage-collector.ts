import { setFlagsFromString } from 'node:v8';

const V8_OF_NODE_24 = 13;

/** V8's defaults suit a browser tab. These are set here, and not on the command line, so that every way to start has them. */
export function tuneGarbageCollector(): void {
  // So little survives a turn that helper threads spend longer waiting for work than doing it.
  setFlagsFromString('--no-parallel-scavenge');
  // V8 takes a replica that only relays chunks for idle. It then stalls every stream to shrink the heap, and drops compiled code.
  if (parseInt(process.versions.v8) >= V8_OF_NODE_24) setFlagsFromString('--memory-reducer-gc-count=0');
}
