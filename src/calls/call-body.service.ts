import type { ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { parsedSize, withoutFarDepths } from '../common/deep-json';
import { within } from '../common/within';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { readBody } from '../http/body';
import { RetryLaterException } from '../http/exceptions';
import { CallRefusedError } from './call';
import { QueueSize } from './queue-size.service';
import type { Reservation } from './reservation';

const LINGER_MS = 5000;

export interface CallBody {
  /** Safe to parse. */
  readonly json: string;
  /** Held until the response closes. Give it to the calls that the body begins. */
  readonly reservation: Reservation;
}

/** Reads the HTTP body that may begin a call, once the queue has room for it. */
@Injectable()
export class CallBodyReader {
  private readonly tooLarge: string;
  private readonly stall: { seconds: number; refusal: string };

  constructor(
    private readonly queue: QueueSize,
    private readonly settings: Settings,
  ) {
    const { limits } = settings;
    this.tooLarge = `The request is too large (${quoteLimit(limits, 'argumentBytes')}).`;
    this.stall = {
      seconds: limits.sendSeconds,
      refusal: `The rest of the request did not come (${quoteLimit(limits, 'sendSeconds')}).`,
    };
  }

  async read(
    caller: Caller,
    response: ServerResponse,
    decode: (body: Buffer) => string,
  ): Promise<CallBody> {
    const { argumentBytes, depth } = this.settings.limits;
    const reservation = this.queue.reserve(caller);
    try {
      const options = { admit: (size: number) => reservation.growTo(size), stall: this.stall };
      const body = await readBody(response.req, argumentBytes, this.tooLarge, options);
      const json = withoutFarDepths(decode(body), depth);
      reservation.growToParsed(parsedSize(json));
      if (reservation.bytes > 0) onceClosed(response, () => reservation.release());
      return { json, reservation };
    } catch (error) {
      reservation.release();
      if (!(error instanceof CallRefusedError)) throw error;
      // Node would hang up after the reply, and fail the writes of a client that is still sending.
      if (!response.shouldKeepAlive) {
        await within(
          LINGER_MS,
          finished(response.req).catch(() => undefined),
        );
      }
      throw new RetryLaterException(error.status, error.message, error.retrySeconds ?? 1);
    }
  }
}

/** A pipelined response that is waiting behind another emits no event when the connection closes. */
export function onceClosed(response: ServerResponse, listener: () => void): void {
  const { socket } = response.req;
  if (socket.destroyed) return listener();
  let isOpen = true;
  const close = (): void => {
    socket.off('close', close);
    if (isOpen) listener();
    isOpen = false;
  };
  socket.on('close', close);
  response.on('close', close);
}
