import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { Logger } from '@nestjs/common';
import { type Limits, quoteLimit } from '../config/limit';
import { type Backlog, pastLimits } from './backlog';

const LOOK_MS = 500;

interface Wait {
  readonly since: number;
  readonly movedAt: number;
  readonly sent: number;
}

/** Disconnects clients that leave their replies in the server's memory, whichever route wrote them. */
export class SlowReaders {
  private readonly logger = new Logger('Clients');
  private readonly sockets = new Set<Socket>();
  private waits = new Map<Socket, Wait>();

  constructor(private readonly limits: Limits) {
    setInterval(() => this.look(), LOOK_MS).unref();
  }

  watch(server: Server): void {
    server.on('connection', (socket: Socket) => {
      this.sockets.add(socket);
      socket.once('close', () => this.sockets.delete(socket));
    });
  }

  private look(): void {
    for (const [{ socket }, limit] of pastLimits(this.backlogs(), this.limits)) {
      this.logger.warn(
        `Disconnected ${socket.remoteAddress}, which does not read what it asked for ` +
          `(${quoteLimit(this.limits, limit)}).`,
      );
      // After a plain close, the kernel would go on holding its part for the client.
      socket.resetAndDestroy();
    }
  }

  private backlogs(): (Backlog & { socket: Socket })[] {
    const now = performance.now();
    const waits = new Map<Socket, Wait>();
    for (const socket of this.sockets) {
      if (socket.destroyed || socket.writableLength === 0) continue;
      const sent = bytesSent(socket);
      const last = this.waits.get(socket);
      waits.set(
        socket,
        last?.sent === sent ? last : { since: last?.since ?? now, movedAt: now, sent },
      );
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
