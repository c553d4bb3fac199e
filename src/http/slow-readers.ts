import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { Logger } from '@nestjs/common';
import { type Limits, quoteLimit } from '../config/limit';

const CHECK_INTERVAL_MS = 500;
/** A healthy client has this long to take a large reply, however much else is waiting. */
const GRACE_MS = 2000;

type Wait = Readonly<{ since: number; movedAt: number; sent: number }>;

/** Disconnects clients that do not read their replies, which would otherwise pile up in memory. */
export class SlowReaders {
  private readonly logger = new Logger('Clients');
  private readonly sockets = new Set<Socket>();
  private waits = new Map<Socket, Wait>();

  constructor(private readonly limits: Limits) {
    setInterval(() => this.check(), CHECK_INTERVAL_MS).unref();
  }

  watch(server: Server): void {
    server.on('connection', (socket: Socket) => {
      this.sockets.add(socket);
      socket.once('close', () => this.sockets.delete(socket));
    });
  }

  private check(): void {
    for (const [{ socket }, limit] of pastLimits(this.queues(), this.limits)) {
      this.logger.warn(
        `Disconnected ${socket.remoteAddress}, which does not read what it asked for ` +
          `(${quoteLimit(this.limits, limit)}).`,
      );
      // Reset the connection: after a plain close, the kernel would keep its send buffer.
      socket.resetAndDestroy();
    }
  }

  private queues(): (SendQueue & { socket: Socket })[] {
    const now = performance.now();
    const waits = new Map<Socket, Wait>();
    for (const socket of this.sockets) {
      if (socket.destroyed || socket.writableLength === 0) continue;
      const sent = bytesSent(socket);
      const last = this.waits.get(socket);
      const since = last?.since ?? now;
      waits.set(socket, last?.sent === sent ? last : { since, movedAt: now, sent });
    }
    this.waits = waits;
    return [...waits].map(([socket, { since, movedAt }]) => ({
      socket,
      bytes: socket.writableLength,
      waitingMs: now - since,
      stalledMs: now - movedAt,
    }));
  }
}

/** Only the handle shows progress within one large write. Node's own time-outs ask it too. */
function bytesSent(socket: Socket): number {
  const { _handle } = socket as { _handle?: { bytesWritten: number; writeQueueSize: number } };
  return _handle ? _handle.bytesWritten - _handle.writeQueueSize : 0;
}

/** The unsent data of one connection. */
interface SendQueue {
  readonly bytes: number;
  /** How long data has been waiting to be sent. */
  readonly waitingMs: number;
  /** How long the client has read nothing. */
  readonly stalledMs: number;
}

type SendLimits = Pick<Limits, 'sendSeconds' | 'unsentBytes'>;

/** The connections to close, each with the limit that it exceeds. The longest stalled come first. */
export function pastLimits<Each extends SendQueue>(
  queues: readonly Each[],
  { sendSeconds, unsentBytes }: SendLimits,
): [Each, keyof SendLimits][] {
  const graceMs = Math.min(GRACE_MS, sendSeconds * 1000);
  const overdue = queues.filter(({ waitingMs }) => waitingMs >= graceMs);
  let total = overdue.reduce((sum, { bytes }) => sum + bytes, 0);
  const closing: [Each, keyof SendLimits][] = [];
  for (const queue of overdue.sort((a, b) => b.stalledMs - a.stalledMs)) {
    const isLate = queue.stalledMs >= sendSeconds * 1000;
    if (!isLate && total <= unsentBytes) break;
    closing.push([queue, isLate ? 'sendSeconds' : 'unsentBytes']);
    total -= queue.bytes;
  }
  return closing;
}
