import type { Socket } from 'node:net';
import type { Duplex, Readable } from 'node:stream';
import type { ForkServerProcess, GuestProcess, Usage, WorkerMemory } from '../../program';
import { GuestError } from '../../sandbox.errors';
import { writeMessage } from '../../workers/guest-message';
import { describeExit } from '../supervised-guest';
import type { BwrapGuest } from './bwrap-guest';

/** The total over a sandbox's lifetime. It bounds the process limit that the sandbox needs. */
export const FORKS_PER_SANDBOX = 64;

/** A fork connects once for each of its descriptors, and starts with its id and that number. */
const DESCRIPTORS = { stdout: 1, stderr: 2, channel: 3 };
const HEADER_BYTES = 5;
/** How long a fork may take to connect or to end. After that, its whole sandbox is treated as broken. */
const TIMEOUT_MS = 10_000;

interface AwaitedFork {
  resolve(fork: GuestProcess): void;
  reject(error: Error): void;
}

/** The host's half of guest/box_forks/fork_server.py. Whatever connects is as untrusted as a guest. */
export class BwrapForkServer implements ForkServerProcess {
  readonly channel: Duplex;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly ended: Promise<string>;
  private readonly awaited: AwaitedFork[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly connecting = new Map<number, Partial<Record<number, Socket>>>();
  /** For each fork that is alive, what to call once it has ended. */
  private readonly alive = new Map<number, (how: string) => void>();
  private failure?: string;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly guest: BwrapGuest,
    memory: WorkerMemory,
  ) {
    ({ channel: this.channel, stdout: this.stdout, stderr: this.stderr } = guest);
    this.ended = guest.ended;
    guest.onForkEnded = (pid, report) =>
      this.alive.get(pid)?.(describeExit({ report, code: null, signal: null }, memory));
    void guest.ended.then((how) => this.onEnded(how));
    void guest.forksListener.then((listener) => {
      if (!listener) return;
      listener.maxConnections = Object.keys(DESCRIPTORS).length * FORKS_PER_SANDBOX;
      listener.on('error', () => undefined).on('connection', (socket) => this.accept(socket));
    });
  }

  fork(): Promise<GuestProcess> {
    return new Promise((resolve, reject) => {
      if (this.failure !== undefined) throw new GuestError(this.failure);
      if (this.awaited.push({ resolve, reject }) === 1) this.awaitNext();
      writeMessage(this.channel, { method: 'box/fork' });
    });
  }

  kill(): void {
    this.guest.kill();
  }

  measure(): Promise<Usage | undefined> {
    return this.guest.measure();
  }

  private awaitNext(): void {
    clearTimeout(this.timer);
    if (this.awaited.length === 0) return;
    this.timer = setTimeout(() => this.stopForking('A worker could not be forked.'), TIMEOUT_MS);
  }

  /** Existing forks keep running. */
  private stopForking(reason: string): void {
    this.failure = reason;
    clearTimeout(this.timer);
    for (const fork of this.awaited.splice(0)) fork.reject(new GuestError(reason));
  }

  private accept(socket: Socket): void {
    if (this.awaited.length === 0) return void socket.destroy();
    this.sockets.add(socket);
    socket.on('error', () => socket.destroy()).on('close', () => this.sockets.delete(socket));
    const readHeader = (): void => {
      const header = socket.read(HEADER_BYTES) as Buffer | null;
      if (!header) return;
      socket.off('readable', readHeader);
      if (header.length < HEADER_BYTES) socket.destroy();
      else this.onConnected(socket, header.readInt32BE(0), header.readUInt8(4));
    };
    socket.on('readable', readHeader);
  }

  private onConnected(socket: Socket, pid: number, descriptor: number): void {
    const isCrowded = this.connecting.size >= FORKS_PER_SANDBOX;
    if (pid <= 1 || this.alive.has(pid) || isCrowded) return void socket.destroy();
    const sockets = { ...this.connecting.get(pid), [descriptor]: socket };
    this.connecting.set(pid, sockets);
    const [stdout, stderr, channel] = Object.values(DESCRIPTORS).map((each) => sockets[each]);
    if (!stdout || !stderr || !channel) return;
    this.connecting.delete(pid);
    const awaited = this.awaited.shift();
    this.awaitNext();
    if (awaited) awaited.resolve({ stdout, stderr, channel, ...this.supervise(pid) });
    else channel.destroy();
  }

  private supervise(pid: number): Omit<GuestProcess, keyof typeof DESCRIPTORS> {
    const { guest } = this;
    let killTimer: NodeJS.Timeout | undefined;
    const ended = new Promise<string>((resolve) => {
      this.alive.set(pid, (how) => {
        this.alive.delete(pid);
        clearTimeout(killTimer);
        resolve(how);
      });
    });
    guest.command(`watch ${pid}`);
    guest.expectCalls(this.alive.size);
    return {
      ended,
      networkFailures: guest.networkFailures,
      kill: () => {
        if (killTimer || !this.alive.has(pid)) return;
        guest.command(`end ${pid}`);
        killTimer = setTimeout(() => this.kill(), TIMEOUT_MS);
      },
      interrupt: () => void guest.command(`interrupt ${pid}`),
      expectCalls: (count) => guest.expectCalls(this.alive.size + count - 1),
    };
  }

  private onEnded(how: string): void {
    this.stopForking(`The tool's process ${how}.`);
    for (const end of this.alive.values()) end(how);
    // A fork's worker reads its last output, and then closes its sockets.
    for (const socket of this.sockets) if (!socket.readableFlowing) socket.destroy();
  }
}
