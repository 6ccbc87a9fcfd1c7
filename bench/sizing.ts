import { figure, table } from './report.js';
import type { Result } from './results.js';
import { median } from './workload.js';

const STREAMS = 100_000;
/** The pace of the workloads that the costs come from. */
const CHUNKS_A_SECOND = 50;
/** Of a replica's one core. */
const BUSY = 0.5;

const SOURCES = { 'A gateway': 'resumable', 'A model': 'peer-streams' };

/** What 100,000 resumable streams would need, if costs stayed as measured. A chunk's includes its share of a turn's. */
export function sizing(results: Result[]): string[] {
  const measured = (name: string): number => median(results.find(({ workload }) => workload === name)?.ours ?? []);
  const rows = Object.entries(SOURCES).flatMap(([upstream, workload]) => {
    const cores = (STREAMS * CHUNKS_A_SECOND * measured(workload)) / 1e6;
    const replicas = Math.ceil(cores / BUSY);
    return cores ? [[upstream, ...[cores, replicas, STREAMS / replicas].map(figure)]] : [];
  });
  const gib = (STREAMS * measured('memory')) / 1024 ** 2;
  return [
    table([`Estimate for ${figure(STREAMS)} streams`, 'Busy cores', 'Replicas', 'Streams a replica'], rows),
    gib
      ? `On a gateway, ${figure(STREAMS)} open streams would take about ${figure(gib)} GiB, besides the replicas' own memory.`
      : '',
  ];
}
