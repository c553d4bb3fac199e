import { type GuestMessage, parseGuestMessage } from '../guest-message';

/** Finds the start of a message that follows printed text with no line break. */
const MESSAGE_START = /\{\s{0,8}"(?:jsonrpc|id|result|method)"\s{0,8}:/;
/** Libraries write an answer's id either before its result or after it. */
const ID_FIRST =
  /^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+),\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"/;
const RESULT_FIRST = /^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"(?:result|error)"/;
const ID_LAST = /"id":\s*(\d+)(?:,\s*"jsonrpc":\s*"2\.0")?\s*\}\s*$/;
const EDGE_CHARACTERS = 128;
const QUESTION = /^(?:elicitation|sampling|roots)\//;

/** An answer that cannot be parsed, as one with `NaN` in it. */
export interface Unreadable {
  readonly kind: 'unreadable';
  readonly id: number;
}

export interface Line {
  readonly message?: GuestMessage | Unreadable;
  /** A banner, a log line in JSON, or anything else that is not meant for a client. */
  readonly printed?: string;
}

/** Classifies a line of a server's stdout. */
export function readLine(line: string, maxDepth: number): Line {
  if (!line.includes('"jsonrpc"')) return { printed: line };
  const whole = parseGuestMessage(line, maxDepth);
  if (whole.kind !== 'garbage') return { message: whole };
  const id = answerId(line.slice(0, EDGE_CHARACTERS), line.slice(-EDGE_CHARACTERS));
  if (id !== undefined) return { message: { kind: 'unreadable', id } };

  const start = line.search(MESSAGE_START);
  const message = start > 0 ? parseGuestMessage(line.slice(start), maxDepth) : whole;
  // Any other request there is one of ours, which the server has printed.
  const isEcho = message.kind === 'request' && !QUESTION.test(message.method);
  if (message.kind === 'garbage' || isEcho) return { printed: line };
  return { message, printed: line.slice(0, start) };
}

/** Which request a line answers, from its two ends. */
export function answerId(head: string, tail: string): number | undefined {
  const match = RESULT_FIRST.test(head) ? ID_LAST.exec(tail) : ID_FIRST.exec(head);
  return match ? Number(match[1]) : undefined;
}
