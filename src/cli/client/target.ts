import { UsageError } from '../errors';

/** The admin port's address, as a person would type or paste it. */
export function parseServerUrl(text: string): URL {
  const whole = text.includes('://') ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url?.username || url?.password) {
    throw new UsageError('The URL must not hold a password. Put the key in MCP_BOX_KEY.');
  }
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UsageError(`${JSON.stringify(text)} is not a URL such as http://localhost:47071.`);
  }
  return new URL(url.origin + url.pathname.replace(/\/api\/v1\/?$/, ''));
}

export function parseKey(text = ''): string | undefined {
  const key = text.trim();
  if (/^[\x21-\x7e]*$/.test(key)) return key || undefined;
  throw new UsageError('MCP_BOX_KEY must be the key alone: printable ASCII with no spaces.');
}
