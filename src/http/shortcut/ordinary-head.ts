const MAX_HEAD_BYTES = 8192;
const BLANK_LINE = '\r\n\r\n';
/** Far less than HTTP allows: only what every parser reads in the same way. */
const HEAD = /^(GET|POST|DELETE) (\/[!-~]*) HTTP\/1\.1(?:\r\n[\w-]+: [!-~](?:[ -~]*[!-~])?)*$/;
/** Each changes where a request ends, or what becomes of the connection. */
const FRAMING = ['transfer-encoding', 'expect', 'upgrade', 'proxy-connection'];

export interface OrdinaryHead {
  readonly method: string;
  readonly url: string;
  readonly headers: Record<string, string>;
  /** Offsets in the bytes that were read. */
  readonly bodyStart: number;
  readonly end: number;
}

/** The head of the request that the bytes start with, if it is whole and leaves no doubt. */
export function ordinaryHead(bytes: Buffer): OrdinaryHead | undefined {
  const start = bytes.toString('latin1', 0, MAX_HEAD_BYTES);
  const length = start.indexOf(BLANK_LINE);
  const text = start.slice(0, Math.max(0, length));
  const [, method, url] = HEAD.exec(text) ?? [];
  if (method === undefined || url === undefined) return undefined;

  const headers: Record<string, string> = {};
  for (let at = text.indexOf('\r'); at >= 0;) {
    const colon = text.indexOf(':', at);
    const name = text.slice(at + 2, colon).toLowerCase();
    if (headers[name] !== undefined || FRAMING.includes(name)) return undefined;
    at = text.indexOf('\r', colon);
    headers[name] = text.slice(colon + 2, at < 0 ? length : at);
  }
  const { connection = 'keep-alive', 'content-length': bodyLength = '0' } = headers;
  if (connection.toLowerCase() !== 'keep-alive' || !/^\d{1,10}$/.test(bodyLength)) return undefined;
  const bodyStart = length + BLANK_LINE.length;
  return { method, url, headers, bodyStart, end: bodyStart + Number(bodyLength) };
}
