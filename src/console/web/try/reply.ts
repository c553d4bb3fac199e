import type { CallResponse } from '../../../calls/calls.dto';
import { send } from '../lib/api';
import { formatJson, type Json, memberOf, parseJson } from '../lib/exact-json';

export interface LogLine {
  readonly level: string;
  readonly text: string;
}

/** The server's reply to one request of a call. The tool's own values keep their digits. */
export interface Reply extends CallResponse {
  readonly structured?: Json;
  readonly lines: readonly LogLine[];
}

function lineOf(message: Json): LogLine {
  const [level, logger, data = null] = ['level', 'logger', 'data'].map((key) =>
    memberOf(message, key),
  );
  const text = typeof data === 'string' ? data : formatJson(data);
  return { level: level as string, text: typeof logger === 'string' ? `${logger}: ${text}` : text };
}

export async function post(route: string, options: Parameters<typeof send>[2]): Promise<Reply> {
  const text = await (await send('POST', route, options)).text();
  const exact = parseJson(text);
  return {
    ...(JSON.parse(text) as CallResponse),
    structured: memberOf(exact, 'structuredContent'),
    lines: ((memberOf(exact, 'logs') ?? []) as Json[]).map(lineOf),
  };
}

/** For a call that ended with no reply of its own. */
export function failedReply(last: Reply, text: string): Reply {
  const content = [{ type: 'text', text }];
  return { call_id: last.call_id, duration_ms: 0, isError: true, content, lines: [] };
}
