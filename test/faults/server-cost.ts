import { readFileSync } from 'node:fs';
import type { Box } from '../support/box';

const MS_PER_TICK = 10;

/** CPU time of the server's threads, or of its main thread alone. Workers are not counted. */
export function cpuMs({ pid }: Box, threads: 'all' | 'main' = 'all') {
  const file = threads === 'all' ? `/proc/${pid}/stat` : `/proc/${pid}/task/${pid}/stat`;
  const [user, system] = readFileSync(file, 'utf8').split(') ').at(-1)!.split(' ').slice(11);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

/** The most resident memory that the server has had. */
export function peakMiB({ pid }: Box) {
  const [, kibibytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))!;
  return Math.round(Number(kibibytes) / 1024);
}
