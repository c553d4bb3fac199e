import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Caller } from '../../access/caller';
import { type Limits, quoteLimit } from '../../config/limit';
import type { ResumableCall } from './resumable-call';

/** What was requested. A retry must request the same. */
export interface Subject {
  readonly method: string;
  readonly params: object;
}

interface Parked {
  readonly subject: Subject;
  readonly call: ResumableCall;
  readonly expiry: NodeJS.Timeout;
}

/** Calls that wait for their clients to retry. Each state is random, and good for one retry. */
export class ParkedCalls {
  /** By caller, then by state. */
  private readonly calls = new Map<string, Map<string, Parked>>();

  constructor(private readonly limits: Limits) {}

  park({ id }: Caller, subject: Subject, call: ResumableCall): string {
    const own = this.calls.get(id) ?? new Map<string, Parked>();
    if (own.size >= this.limits.parkedCalls) {
      throw new ProtocolError(
        ProtocolErrorCode.InternalError,
        `The call needed input and was cancelled, as too many of yours wait for it (${quoteLimit(this.limits, 'parkedCalls')}). Answer those, or retry later.`,
      );
    }
    const state = randomBytes(32).toString('base64url');
    const expiry = setTimeout(() => this.drop(id, state), this.limits.inputSeconds * 1000).unref();
    this.calls.set(id, own.set(state, { subject, call, expiry }));
    return state;
  }

  take({ id }: Caller, subject: Subject, state: string): ResumableCall {
    const parked = this.calls.get(id)?.get(state);
    if (!parked || !isDeepStrictEqual(parked.subject, subject)) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `No call waits under this requestState. It was used, has expired (${quoteLimit(this.limits, 'inputSeconds')}), or belongs to another request, caller or replica. Call again without it.`,
        { reason: 'invalid_request_state' },
      );
    }
    this.forget(id, state);
    return parked.call;
  }

  dropAll(): void {
    for (const [id, own] of this.calls) for (const state of own.keys()) this.drop(id, state);
  }

  private drop(id: string, state: string): void {
    this.calls.get(id)?.get(state)?.call.cancel();
    this.forget(id, state);
  }

  private forget(id: string, state: string): void {
    const own = this.calls.get(id);
    clearTimeout(own?.get(state)?.expiry);
    own?.delete(state);
    if (own?.size === 0) this.calls.delete(id);
  }
}
