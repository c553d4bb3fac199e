import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Box } from '../support/box';
import { eventually } from '../support/eventually';

export const MIB = 1024 * 1024;
const MS_PER_TICK = 10;

/** CPU time of the server's threads, or of its main thread alone. Workers are not counted. */
export function cpuMs({ pid }: Box, threads: 'all' | 'main' = 'all') {
  const file = threads === 'all' ? `/proc/${pid}/stat` : `/proc/${pid}/task/${pid}/stat`;
  const [user, system] = readFileSync(file, 'utf8').split(') ').at(-1)!.split(' ').slice(11);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

function statusMib({ pid }: Box, field: string) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return Math.round(parseInt(status.split(`${field}:`)[1]!, 10) / 1024);
}

export const residentMib = (box: Box) => statusMib(box, 'VmRSS');
/** The most resident memory that the server has had. */
export const peakMib = (box: Box) => statusMib(box, 'VmHWM');

/** Without the connections to these ports that a client still keeps alive. */
export function descriptors(pid: number, ports: number[]) {
  return readdirSync(`/proc/${pid}/fd`).length - keptAlive(pid, ports);
}

function keptAlive(pid: number, ports: number[]) {
  const tables = ['tcp', 'tcp6'].map((name) => `/proc/${pid}/net/${name}`).filter(existsSync);
  const text = tables.map((table) => readFileSync(table, 'utf8')).join('');
  const established = [...text.matchAll(/^ *\d+: \w+:(\w+) \S+ 01 /gm)];
  return established.filter(([, port]) => ports.includes(parseInt(port!, 16))).length;
}

export function processes() {
  const table = String(execFileSync('ps', ['-eww', '-o', 'pid=,ppid=,args=']));
  return [...table.matchAll(/^ *(\d+) +(\d+) (.*)/gm)].map(([, pid, parent, command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command: command!,
  }));
}

export function descendants(pid: number, all = processes()): typeof all {
  const children = all.filter(({ parent }) => parent === pid);
  return children.flatMap((child) => [child, ...descendants(child.pid, all)]);
}

/** The variables of a Box that `liveMib` can ask. */
export const REPORTS_HEAP = {
  NODE_OPTIONS: `--expose-gc --require ${JSON.stringify(join(__dirname, 'heap-report.cjs'))}`,
};

/** The heap and the buffers, after a full garbage collection. */
export function liveMib(box: Box) {
  const from = box.output().length;
  process.kill(box.pid, 'SIGUSR2');
  return eventually(() => {
    const [, bytes] = /Live bytes: (\d+)\./.exec(box.output().slice(from))!;
    return Math.round((Number(bytes) / MIB) * 10) / 10;
  });
}
