import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { ProtocolError, ProtocolErrorCode, type Result } from '@modelcontextprotocol/server';
import { type BeforeApplicationShutdown, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { KeysService } from '../access/keys/keys.service';
import { removeItem } from '../common/remove-item';
import { within } from '../common/within';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { CallLogService } from '../observability/activity/call-log.service';
import { MetricsService } from '../observability/metrics/metrics.service';
import type { Call, CallRequest } from './call';
import { QueueSize } from './queue-size.service';

/** How long cancelled calls get to clean up when the server stops. */
const CLEAN_UP_MS = 5_000;

interface ParkedCall {
  readonly call: Call;
  readonly expiry: NodeJS.Timeout;
}

/**
 * The active calls, by id. A call is cancelled when its parent call ends, its key is revoked or the
 * server stops. A call can be parked, which keeps it alive between requests while it waits for
 * input.
 */
@Injectable()
export class CallRegistry implements OnModuleDestroy, BeforeApplicationShutdown {
  stopping = false;
  private readonly calls: Call[] = [];
  /** By token. A call that ends while it is parked stays here, so that its result can be fetched. */
  private readonly parked = new Map<string, ParkedCall>();

  constructor(
    private readonly settings: Settings,
    private readonly callLog: CallLogService,
    private readonly queue: QueueSize,
    keys: KeysService,
    metrics: MetricsService,
  ) {
    keys.onRevoked((id) => {
      for (const call of [...this.calls]) if (call.caller.id === id) call.abort('revoked');
    });
    metrics.gauge('calls_running', 'Calls under way.', () => this.calls.length);
  }

  get all(): readonly Call[] {
    return this.calls;
  }

  /** Undefined once the call has ended. */
  get(id: string): Call | undefined {
    return this.calls.find((call) => call.id === id);
  }

  /** Keeps the call for as long as it runs. */
  async track(call: Call, run: () => Promise<Result>): Promise<Result> {
    this.calls.push(call);
    call.reservation?.hold();
    call.parent?.children.add(call);
    try {
      return await run();
    } finally {
      call.state = 'ended';
      removeItem(this.calls, call);
      call.reservation?.release();
      call.parent?.children.delete(call);
      call.cancelChildren();
    }
  }

  /** Returns a token that is good for one `resume`. A call that nobody resumes in time is cancelled. */
  park(call: Call): string {
    const { limits } = this.settings;
    const own = [...this.parked.values()].filter((each) => each.call.caller.id === call.caller.id);
    const bytes = [{ call }, ...own].reduce(
      (sum, each) => sum + (each.call.reservation?.bytes ?? 0),
      0,
    );
    const isFull = own.length >= limits.parkedCalls;
    // A retry sends the arguments again, so parked calls must leave room for it in the caller's queue quota.
    if (isFull || bytes > this.queue.maxRequestBytes) {
      const limit = quoteLimit(limits, isFull ? 'parkedCalls' : 'queueBytes');
      throw new ProtocolError(
        ProtocolErrorCode.InternalError,
        `The call needed input and was cancelled, because too many of your calls are waiting for input (${limit}). Answer those, or retry later.`,
      );
    }
    const token = randomBytes(32).toString('base64url');
    const expiry = setTimeout(() => this.unpark(token)?.cancel(), limits.inputSeconds * 1000);
    this.parked.set(token, { call, expiry: expiry.unref() });
    call.reservation?.hold();
    if (call.state === 'running') call.state = 'parked';
    return token;
  }

  /** False also once the call has ended while it was parked. */
  isWaiting(caller: Caller, token: string): boolean {
    const call = this.parked.get(token)?.call;
    return call?.caller.id === caller.id && call.state === 'parked';
  }

  /** Only the same caller can resume a call. If `request` is given, it must equal the original one. */
  resume(caller: Caller, token: string, request?: CallRequest): Call {
    const call = this.parked.get(token)?.call;
    if (call?.caller.id !== caller.id || (request && !isDeepStrictEqual(call.received, request))) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `No call waits under this requestState. It was used, has expired (${quoteLimit(this.settings.limits, 'inputSeconds')}), or belongs to another request, caller or replica. Call again without it.`,
        { reason: 'invalid_request_state' },
      );
    }
    this.unpark(token);
    return call;
  }

  // Cancels parked calls before shutdown waits for running ones, since their clients may never return.
  onModuleDestroy(): void {
    for (const token of this.parked.keys()) this.unpark(token)?.cancel();
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await this.drain(this.settings.limits.shutdownSeconds * 1000);
    for (const call of [...this.calls]) call.abort('stopping');
    await this.drain(CLEAN_UP_MS);
    await this.callLog.flush();
  }

  private unpark(token: string): Call | undefined {
    const { call, expiry } = this.parked.get(token) ?? {};
    clearTimeout(expiry);
    this.parked.delete(token);
    call?.reservation?.release();
    if (call?.state === 'parked') call.state = 'running';
    return call;
  }

  private async drain(maxWaitMs: number): Promise<void> {
    if (this.calls.length === 0) return;
    await within(maxWaitMs, Promise.allSettled(this.calls.map((call) => call.outcome)));
    // The transports write the last results a few turns later.
    await sleep(50);
  }
}
