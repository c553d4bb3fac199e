import { Duplex, Readable } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type GuestProcess, UNDELIVERED, type WorkerMemory } from '../../program';
import { describeExit } from '../supervised-guest';
import { explainE2bFailure, wasAlreadyGone } from './e2b-errors';
import type { Frame } from './frames';
import type { Kernel } from './kernel';

const NOT_STARTED = { code: -32001, message: 'The worker had ended.', data: UNDELIVERED };
const NEWLINE = 0x0a;
const CRASH_REPORT_MS = 500;
const BACKLOG_BYTES = 1024 * 1024;
const BACKLOG_PAUSE_MS = 10;

/** A guest whose streams travel in `runCode` calls, by way of guest/box_relay/relay.py. */
export class E2bGuest implements GuestProcess {
  readonly stdout = new Readable({ read: () => undefined });
  readonly stderr = new Readable({ read: () => undefined });
  readonly channel = new Duplex({
    read: () => undefined,
    write: (chunk: Buffer, _encoding, done) => {
      this.unsent.push(chunk);
      this.wake();
      done();
    },
  });
  readonly ended: Promise<string>;
  private readonly unsent: Buffer[] = [];
  private wake = (): void => undefined;
  private exitReason?: string;
  private hasExchanged = false;
  private isChannelOpen = true;

  constructor(
    private readonly kernel: Kernel,
    private readonly memory: WorkerMemory,
  ) {
    this.ended = this.live();
  }

  kill(): void {
    this.exitReason ??= 'was stopped by the server';
    void this.kernel.close();
    this.wake();
  }

  private async live(): Promise<string> {
    let isBusy = false;
    while (this.exitReason === undefined) {
      if (this.hasBacklog()) await sleep(BACKLOG_PAUSE_MS);
      else if (isBusy || this.unsent.at(-1)?.at(-1) === NEWLINE) isBusy = await this.exchange();
      else await new Promise<void>((resolve) => (this.wake = resolve));
    }
    for (const stream of [this.stdout, this.stderr]) stream.push(null);
    // A channel that ends long before its guest would look as if the tool had closed it.
    await this.kernel.close();
    this.closeChannel();
    await nextTurn();
    return this.exitReason;
  }

  private hasBacklog(): boolean {
    const streams = [this.channel, this.stdout, this.stderr];
    return streams.some((stream) => stream.readableLength > BACKLOG_BYTES);
  }

  /** Returns whether the guest has more to say before it is the host's turn. */
  private async exchange(): Promise<boolean> {
    const data = Buffer.concat(this.unsent.splice(0));
    let wasDelivered = true;
    let isBusy = false;
    const onFrame = (frame: Frame): void => {
      if (frame.kind === 'undelivered') wasDelivered = false;
      else if (this.exitReason === undefined) this.take(frame);
    };
    try {
      const request = { action: 'exchange', data: data.toString('base64') } as const;
      isBusy = (await this.kernel.request(request, { onFrame })) === 'busy';
    } catch (error) {
      if (wasAlreadyGone(error)) wasDelivered = false;
      this.exitReason ??= `was lost with its E2B sandbox: ${explainE2bFailure(error)}`;
    }
    // If the guest never ran, another sandbox is unlikely to do better, so the failure is reported instead.
    if (!wasDelivered && this.hasExchanged) await this.handBack(data);
    this.hasExchanged = true;
    return isBusy;
  }

  private take(frame: Frame): void {
    if (frame.kind === 'ended') {
      this.exitReason = describeExit({ ...frame.value, signal: null }, this.memory);
    } else if (frame.kind === 'closed') {
      // A crash closes the channel too, and its report is then close behind.
      setTimeout(() => {
        if (this.exitReason === undefined) this.closeChannel();
      }, CRASH_REPORT_MS).unref();
    } else if (frame.kind === 'stdout' || frame.kind === 'stderr') {
      this[frame.kind].push(frame.value);
    } else if (frame.kind === 'channel' && this.isChannelOpen) {
      this.channel.push(frame.value);
    }
  }

  /** Tells the host that these requests never started, so that it can send them to another worker. */
  private async handBack(data: Buffer): Promise<void> {
    const refusals = data
      .toString()
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line) as { id?: unknown; method?: unknown })
      .filter(({ id, method }) => id !== undefined && method !== undefined)
      .map(({ id }) => `${JSON.stringify({ jsonrpc: '2.0', id, error: NOT_STARTED })}\n`);
    // From a timer, stream events run before promises do: the host sees the channel's end before
    // it looks for another worker, and so does not pick this one again.
    await new Promise<void>((resolve) =>
      setImmediate(() => {
        if (this.isChannelOpen) this.channel.push(refusals.join(''));
        this.closeChannel();
        resolve();
      }),
    );
  }

  private closeChannel(): void {
    if (this.isChannelOpen) this.channel.push(null);
    this.isChannelOpen = false;
  }
}
