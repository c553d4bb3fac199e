import { readdirSync, readFileSync } from 'node:fs';

interface ProcessStat {
  readonly pid: number;
  readonly parent: number;
  readonly command: string;
  /** Grows whenever a child of this process ends. */
  readonly childFaults: number;
}

/** Whether `pid`, or a descendant of it, started or ended a process during `work`. */
export async function startsProcess(pid: number, work: () => Promise<unknown>): Promise<boolean> {
  const before = JSON.stringify(tree(pid, allProcesses()));
  await work();
  return JSON.stringify(tree(pid, allProcesses())) !== before;
}

export function descendantsOf(pid: number): ProcessStat[] {
  return tree(pid, allProcesses()).slice(1);
}

/** `Pss` counts a page that several processes share as a part of one. */
export function memoryMb(pid: number, kind: 'Rss' | 'Pss'): number {
  const rollup = readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8');
  return (Number(new RegExp(`^${kind}: +(\\d+)`, 'm').exec(rollup)?.[1]) * 1024) / 1e6;
}

/** The most resident memory that the process has had. */
export function peakMemoryMb(pid: number): number {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return (Number(/^VmHWM:\s+(\d+)/m.exec(status)?.[1]) * 1024) / 1e6;
}

function tree(root: number, all: ProcessStat[]): ProcessStat[] {
  const children = all.filter(({ parent }) => parent === root);
  return [
    ...all.filter(({ pid }) => pid === root),
    ...children.flatMap(({ pid }) => tree(pid, all)),
  ];
}

function allProcesses(): ProcessStat[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => readStat(Number(pid)) ?? []);
}

/** Fields 4 and 11 of proc_pid_stat(5); undefined when the process has ended meanwhile. */
function readStat(pid: number): ProcessStat | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fromThird = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const command = stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')'));
    return { pid, command, parent: Number(fromThird[1]), childFaults: Number(fromThird[8]) };
  } catch {
    return undefined;
  }
}
