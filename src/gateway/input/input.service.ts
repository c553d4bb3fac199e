import {
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  SdkError,
  SdkErrorCode,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import type { Call, CallClient, CallRequest } from '../../calls/call';
import { CallService } from '../../calls/call.service';
import {
  type Answers,
  describeMissing,
  type InputRequests,
  missingCapabilities,
} from '../../calls/input-requests';
import type { PendingResult, Round } from '../../calls/input-rounds';
import { InputRoundsService } from '../../calls/input-rounds.service';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';

/** Starts calls that can ask their clients for input, as each protocol revision requires. */
@Injectable()
export class InputService {
  constructor(
    private readonly calls: CallService,
    private readonly rounds: InputRoundsService,
    private readonly settings: Settings,
  ) {}

  /** Up to 2025-11-25, a question is a server-to-client request on the call's stream. */
  inSession(
    caller: Caller,
    request: CallRequest,
    { reportProgress, log, reservation, tasks, arrival }: CallClient,
    session: McpServer,
    id: RequestId,
  ): Call {
    let asking: AbortController | undefined;
    const call = this.calls.start(caller, request, {
      reportProgress,
      log,
      reservation,
      tasks,
      arrival,
      clientCapabilities: session.server.getClientCapabilities(),
      ask: (requests) => this.send(session, id, requests, (asking ??= new AbortController())),
    });
    // Cancel the client's open questions before the call's stream ends.
    const withdraw = (): void => asking?.abort();
    call.result.then(withdraw, withdraw);
    return call;
  }

  /** On 2026-07-28 a question is the request's result, and the call is parked until the retry. */
  inRounds(caller: Caller, request: CallRequest, round: Round): PendingResult {
    const { requestState } = round;
    const rounds =
      requestState === undefined
        ? this.rounds.open(caller, request)
        : this.rounds.resume(caller, requestState, request);
    return rounds.serve(round);
  }

  private async send(
    { server }: McpServer,
    relatedRequestId: RequestId,
    requests: InputRequests,
    { signal }: AbortController,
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
