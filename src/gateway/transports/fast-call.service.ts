import { LoggingLevelSchema } from '@modelcontextprotocol/core';
import {
  type McpServer,
  type ProtocolError,
  ProtocolErrorCode,
  type Result,
  SERVER_INFO_META_KEY,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import type { Exchange } from '../../http/exchange';
import type { Call, Listener, StartCall } from '../call';
import { CallService } from '../call.service';
import { InputService } from '../input/input.service';
import { SERVER_INFO } from '../server-info';
import { CallReply } from './call-reply';
import type { PlainCall } from './plain-call';

const LEVELS = LoggingLevelSchema.options;
const MISSING_CAPABILITY: number = ProtocolErrorCode.MissingRequiredClientCapability;
const SERVER_META = { [SERVER_INFO_META_KEY]: SERVER_INFO };

export interface FastCall {
  readonly reply: CallReply;
  cancel(): void;
}

/**
 * Serves plain calls without the SDK, whose server object and web streams cost several times what
 * a call does.
 */
@Injectable()
export class FastCallService {
  constructor(
    private readonly calls: CallService,
    private readonly input: InputService,
  ) {}

  serve(caller: Caller, plain: PlainCall, response: Exchange, session?: McpServer): FastCall {
    const { id, era } = plain;
    const reply = new CallReply(response);
    const call = this.start(caller, plain, listenerOf(plain, reply), session);

    let cancelled = false;
    const answer = (message: object, status?: number): void =>
      reply.end(cancelled ? undefined : message, status);
    call.result.then(
      (result) =>
        answer({ jsonrpc: '2.0', id, result: era === 'modern' ? inModernForm(result) : result }),
      ({ code, message, data }: ProtocolError) =>
        answer(
          { jsonrpc: '2.0', id, error: { code, message, data } },
          code === MISSING_CAPABILITY ? 400 : 200,
        ),
    );
    // Streams cannot be resumed, so once this one breaks the result could reach nobody.
    response.on('close', call.cancel);
    const cancel = (): void => {
      cancelled = true;
      call.cancel();
    };
    return { reply, cancel };
  }

  private start(
    caller: Caller,
    plain: PlainCall,
    listener: Listener,
    session?: McpServer,
  ): Call<Result> {
    const start: StartCall<Result> = (client) => this.calls.start(caller, plain, client);
    if (session) return this.input.inSession(session, plain.id, listener, start);
    if (plain.era === 'legacy') return start(listener);
    const { name, args, clientCapabilities } = plain;
    const subject = { method: 'tools/call', params: { name, args } };
    return this.input.inRounds(caller, subject, { listener, clientCapabilities }, start);
  }
}

function listenerOf({ progressToken, logLevel }: PlainCall, reply: CallReply): Listener {
  return {
    reportProgress: (progress) => {
      if (progressToken === undefined) return;
      reply.notify('notifications/progress', { ...progress, progressToken });
    },
    log: (message) => {
      if (!logLevel || LEVELS.indexOf(message.level) < LEVELS.indexOf(logLevel)) return;
      reply.notify('notifications/message', message);
    },
  };
}

// On Node 20 a spread with members after it makes a new shape each time, which is slow.
function inModernForm(result: Result): object {
  const _meta = Object.assign({}, result._meta, SERVER_META);
  return Object.assign({}, result, { resultType: result.resultType ?? 'complete', _meta });
}
