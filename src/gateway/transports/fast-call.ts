import type { ServerResponse } from 'node:http';
import { LoggingLevelSchema } from '@modelcontextprotocol/core';
import {
  type CallToolResult,
  type ProtocolError,
  SERVER_INFO_META_KEY,
} from '@modelcontextprotocol/server';
import type { Caller } from '../../access/caller';
import type { CallService } from '../call.service';
import { SERVER_INFO } from '../server-info';
import { CallReply } from './call-reply';
import type { PlainCall } from './plain-call';

const LEVELS = LoggingLevelSchema.options;

function inModernForm(result: CallToolResult): object {
  const _meta = { ...result._meta, [SERVER_INFO_META_KEY]: SERVER_INFO };
  return { ...result, resultType: 'complete', _meta };
}

/**
 * Serves a plain call without the SDK, whose server object and web streams cost several times
 * what the call does. Returns the function that cancels it.
 */
export function serveFastCall(
  calls: CallService,
  caller: Caller,
  { id, name, args, progressToken, era, logLevel }: PlainCall,
  response: ServerResponse,
): () => void {
  const reply = new CallReply(response);
  const call = calls.start({
    caller,
    name,
    args,
    reportProgress: (progress) => {
      if (progressToken === undefined) return;
      reply.notify('notifications/progress', { ...progress, progressToken });
    },
    log: (message) => {
      if (!logLevel || LEVELS.indexOf(message.level) < LEVELS.indexOf(logLevel)) return;
      reply.notify('notifications/message', message);
    },
  });

  let cancelled = false;
  const answer = (outcome: object): void =>
    reply.end(cancelled ? undefined : { jsonrpc: '2.0', id, ...outcome });
  call.result.then(
    (result) => answer({ result: era === 'modern' ? inModernForm(result) : result }),
    ({ code, message }: ProtocolError) => answer({ error: { code, message } }),
  );
  // Streams cannot be resumed, so once this one breaks the result could reach nobody.
  response.on('close', call.cancel);
  return () => {
    cancelled = true;
    call.cancel();
  };
}
