import {
  type CallToolResult,
  type ClientCapabilities,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  type Result,
} from '@modelcontextprotocol/server';
import { HttpException, Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { type Caller, may } from '../access/caller';
import { CatalogueService } from '../catalogue/catalogue.service';
import type { LogMessage } from '../common/client-link';
import { NotFoundError } from '../common/refusals';
import { toolError } from '../common/tool-error';
import { isUrlElicitation, urlElicitationResult } from '../common/url-elicitation';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { filesUrlFor } from '../files/download';
import { outputRead } from '../observability/activity/finished-call';
import { handleResult } from './background/call-status';
import { type Call, NOBODY_LISTENS, type TaskLink, type ToolRequest } from './call';
import { CallService } from './call.service';
import type { CallResponse } from './calls.dto';
import type { InputRounds, PendingResult, Round } from './input-rounds';
import { InputRoundsService } from './input-rounds.service';
import type { Reservation } from './reservation';

const ANSWERS_QUESTIONS: ClientCapabilities = { elicitation: { form: {}, url: {} } };
/** Only a task can still ask questions once its request has been answered with its id. */
const AS_TASK: TaskLink = { use: 'accepted', created: (call) => handleResult(call, undefined) };
const MAX_LOG_CHARACTERS = 64 * 1024;

/** A REST reply is not streamed, so log messages are collected and sent with it. */
class CollectedLogs {
  private readonly kept: LogMessage[] = [];
  private characters = 0;
  private dropped = 0;

  readonly log = (message: LogMessage): void => {
    const characters = this.characters + JSON.stringify(message).length;
    if (characters > MAX_LOG_CHARACTERS) return void this.dropped++;
    this.characters = characters;
    this.kept.push(message);
  };

  get messages(): LogMessage[] | undefined {
    if (this.dropped === 0) return this.kept.length > 0 ? this.kept : undefined;
    const data = `The tool logged more than fits in a reply. Messages dropped: ${this.dropped}.`;
    return [...this.kept, { level: 'warning', logger: 'mcp-box', data }];
  }
}

/** One HTTP request of a call. */
interface Exchange {
  readonly caller: Caller;
  readonly reply: FastifyReply;
  readonly logs: CollectedLogs;
}

/** Carries a call over REST: in one request, or in one more for each of its questions. */
@Injectable()
export class RestCalls {
  constructor(
    private readonly calls: CallService,
    private readonly rounds: InputRoundsService,
    private readonly catalogue: CatalogueService,
    private readonly settings: Settings,
  ) {}

  /** `prefer` is the request's header of that name. */
  start(
    given: Caller,
    request: ToolRequest,
    reservation: Reservation,
    prefer: string,
    reply: FastifyReply,
  ): Promise<CallResponse> {
    const caller = { ...given, filesUrl: filesUrlFor(this.settings, reply.raw.req, '/api/v1') };
    const exchange = { caller, reply, logs: new CollectedLogs() };
    const wait = /(?:^|,)\s*wait=(\d+)/i.exec(prefer)?.[1];
    const listener = {
      ...NOBODY_LISTENS,
      log: exchange.logs.log,
      reservation,
      maxWaitSeconds: Number(wait ?? Infinity),
      arrival: { transport: 'rest', http: reply.raw.req } as const,
    };
    if (/(?:^|,)\s*questions\s*(?:,|$)/i.test(prefer)) {
      const round = {
        listener: { ...listener, tasks: AS_TASK },
        clientCapabilities: ANSWERS_QUESTIONS,
      };
      return this.serve(exchange, this.rounds.open(caller, request), round);
    }
    const call = this.calls.start(caller, request, listener);
    return this.respond(exchange, call, () => call);
  }

  answer(
    caller: Caller,
    state: string,
    inputResponses: Round['inputResponses'],
    reply: FastifyReply,
  ): Promise<CallResponse> {
    const logs = new CollectedLogs();
    const round = {
      listener: { ...NOBODY_LISTENS, log: logs.log, tasks: AS_TASK },
      inputResponses,
    };
    return this.serve({ caller, reply, logs }, this.resume(caller, state), round);
  }

  cancel(caller: Caller, state: string): void {
    this.resume(caller, state).call?.cancel();
  }

  private resume(caller: Caller, state: string): InputRounds {
    try {
      return this.rounds.resume(caller, state);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      const limit = quoteLimit(this.settings.limits, 'inputSeconds');
      throw new NotFoundError(
        `No call of yours waits for this answer. The question was answered, has expired (${limit}), or came from another replica or before a restart.`,
      );
    }
  }

  private serve(exchange: Exchange, rounds: InputRounds, round: Round): Promise<CallResponse> {
    return this.respond(exchange, rounds.serve(round), () => rounds.call as Call);
  }

  /** `callOf` is called last, because a call that needed a URL opened is restarted as a new call. */
  private async respond(
    { caller, reply, logs }: Exchange,
    pending: PendingResult,
    callOf: () => Call,
  ): Promise<CallResponse> {
    reply.raw.once('close', pending.cancel);
    const { resultType, ...result } = await pending.result.catch(resultOfError);
    const call = callOf();
    const openStatus = call.detached ? call.stored?.status : undefined;
    const status = resultType === 'input_required' ? resultType : openStatus;
    if (status) reply.status(202);
    const refusal = status ? undefined : call.refusal;
    if (refusal?.retrySeconds) reply.header('Retry-After', refusal.retrySeconds);
    if (refusal) throw new HttpException(refusal.message, refusal.status);

    const duration_ms = Math.round((performance.now() - call.startedAt) * 100) / 100;
    await outputRead();
    const { name } = (call.received as ToolRequest).params;
    const isAuthor =
      may(caller, 'admin') ||
      this.catalogue.findFor(caller, 'tools', name)?.origin?.author === caller.id;
    const { content = [], isError = false } = result as Partial<CallToolResult>;
    return {
      ...result,
      content,
      isError,
      call_id: call.id,
      status,
      duration_ms,
      output: isAuthor ? call.output.text : undefined,
      logs: logs.messages,
    };
  }
}

function resultOfError(error: unknown): Result {
  if (isUrlElicitation(error)) return urlElicitationResult(error);
  if (error instanceof MissingRequiredClientCapabilityError) return toolError(error.message);
  throw error instanceof ProtocolError ? new NotFoundError(error.message) : error;
}
