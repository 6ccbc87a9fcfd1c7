import type { Workload } from '../workload.js';
import { broadcast, ccp, latency, memory, merging, resumable, streams, turns } from './chat.js';
import { longConversation, model } from './model.js';
import { peerStreams, peerTurns } from './peer.js';
import { history, refusals, signedIn } from './requests.js';

export const WORKLOADS = new Map<string, Workload>(
  Object.entries({
    turns,
    streams,
    resumable,
    latency,
    broadcast,
    memory,
    ccp,
    model,
    'long-conversation': longConversation,
    'peer-turns': peerTurns,
    'peer-streams': peerStreams,
    merging,
    history,
    refusals,
    'signed-in': signedIn,
  }),
);
