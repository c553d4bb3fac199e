export interface HttpReply {
  readonly status: number;
  /** The status line and the headers, as they came. */
  readonly head: string;
  readonly body: string;
}

/** The HTTP/1.1 reply in `text`, or nothing while more of it is to come. */
export function parseReply(text: string): HttpReply | undefined {
  const headEnd = text.indexOf('\r\n\r\n');
  if (headEnd < 0) return undefined;
  const head = text.slice(0, headEnd);
  const body = wholeBody(head, text.slice(headEnd + 4));
  return body === undefined ? undefined : { status: Number(head.slice(9, 12)), head, body };
}

function wholeBody(head: string, rest: string): string | undefined {
  const length = /\r\ncontent-length: *(\d+)/i.exec(head)?.[1];
  if (length !== undefined) return rest.length < Number(length) ? undefined : rest;
  return /\r\ntransfer-encoding: *chunked/i.test(head) ? joinChunks(rest) : rest;
}

function joinChunks(text: string): string | undefined {
  let body = '';
  for (let at = 0; ;) {
    const sizeEnd = text.indexOf('\r\n', at);
    if (sizeEnd < 0) return undefined;
    const size = parseInt(text.slice(at, sizeEnd), 16);
    const start = sizeEnd + 2;
    at = start + size + 2;
    if (at > text.length) return undefined;
    if (size === 0) return body;
    body += text.slice(start, start + size);
  }
}
