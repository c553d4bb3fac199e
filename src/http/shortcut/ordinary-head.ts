const MAX_HEAD_BYTES = 8192;
/** Far less than HTTP allows: only what every parser reads in the same way. */
const HEAD =
  /^(GET|POST|DELETE) (\/[!-~]*) HTTP\/1\.1\r\n((?:[\w-]+: [!-~](?:[ -~]*[!-~])?\r\n)*)\r\n/;
/** Each changes where a request ends, or what becomes of the connection. */
const FRAMING = ['transfer-encoding', 'expect', 'upgrade', 'proxy-connection'];
export const MAX_LENGTH_DIGITS = 10;

export interface OrdinaryHead {
  readonly method: string;
  readonly url: string;
  /** All but `Content-Length`. */
  readonly headers: Record<string, string>;
  /** Offsets in the bytes that were read. */
  readonly bodyStart: number;
  readonly end: number;
}

/** The head of the request that the bytes start with, if it is whole and leaves no doubt. */
export function ordinaryHead(bytes: Buffer): OrdinaryHead | undefined {
  const match = HEAD.exec(bytes.toString('latin1', 0, MAX_HEAD_BYTES));
  if (!match) return undefined;
  const [{ length: bodyStart }, method = '', url = '', lines = ''] = match;

  const all: Record<string, string> = {};
  for (const line of lines.split('\r\n').slice(0, -1)) {
    const colon = line.indexOf(':');
    const name = line.slice(0, colon).toLowerCase();
    if (name in all || FRAMING.includes(name)) return undefined;
    all[name] = line.slice(colon + 2);
  }
  const { 'content-length': length = '0', ...headers } = all;
  if ((headers.connection?.toLowerCase() ?? 'keep-alive') !== 'keep-alive') return undefined;
  if (!/^\d+$/.test(length) || length.length > MAX_LENGTH_DIGITS) return undefined;
  return { method, url, headers, bodyStart, end: bodyStart + Number(length) };
}
