import {
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  type Result,
  SdkError,
  SdkErrorCode,
} from '@modelcontextprotocol/server';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { Cancellation } from '../../common/cancellation';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import type { Call, Listener, StartCall } from '../call';
import {
  type Answers,
  describeMissing,
  type InputRequests,
  missingCapabilities,
} from './input-requests';
import { ParkedCalls, type Subject } from './parked-calls';
import { ResumableCall, type Round } from './resumable-call';
import { askingForUrls } from './url-rounds';

/** Starts calls so that they can ask their clients for input, in the way of each revision. */
@Injectable()
export class InputService implements OnModuleDestroy {
  private readonly parked: ParkedCalls;

  constructor(private readonly settings: Settings) {
    this.parked = new ParkedCalls(settings.limits);
  }

  /** Up to 2025-11-25, a question is a request of the server's, on the stream of the call. */
  inSession(
    session: McpServer,
    id: RequestId,
    { reportProgress, log }: Listener,
    start: StartCall<Result>,
  ): Call<Result> {
    const ended = new Cancellation();
    const call = start({
      reportProgress,
      log,
      clientCapabilities: session.server.getClientCapabilities(),
      ask: (requests) => this.send(session, id, requests, ended.signal),
    });
    // The client is told to take down whatever it is still asking its user.
    const withdraw = (): void => ended.cancel();
    call.result.then(withdraw, withdraw);
    return call;
  }

  /** On 2026-07-28 a question is the request's result, and the call is parked until the retry. */
  inRounds(caller: Caller, subject: Subject, round: Round, start: StartCall<Result>): Call<Result> {
    const call =
      round.requestState === undefined
        ? new ResumableCall(askingForUrls(subject.method, start), (waiting) =>
            this.parked.park(caller, subject, waiting),
          )
        : this.parked.take(caller, subject, round.requestState);
    return call.serve(round);
  }

  // Before running calls are waited for: nobody may ever come back for these.
  onModuleDestroy(): void {
    this.parked.dropAll();
  }

  private async send(
    { server }: McpServer,
    relatedRequestId: RequestId,
    requests: InputRequests,
    signal: AbortSignal,
  ): Promise<Answers> {
    const { limits } = this.settings;
    const missing = missingCapabilities(requests, server.getClientCapabilities());
    if (missing)
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, describeMissing(missing));
    const options = { relatedRequestId, signal, timeout: limits.inputSeconds * 1000 };
    const answers = Object.entries(requests).map(
      async ([key, request]) => [key, await server.request(request, options)] as const,
    );
    try {
      return Object.fromEntries(await Promise.all(answers));
    } catch (error) {
      const timedOut = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      if (!timedOut || signal.aborted) throw error;
      const message = `The client did not answer in time (${quoteLimit(limits, 'inputSeconds')}).`;
      throw new ProtocolError(ProtocolErrorCode.InternalError, message);
    }
  }
}
