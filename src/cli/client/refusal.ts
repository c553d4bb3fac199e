import { isObject } from '../../common/is-object';
import { ApiError } from '../../common/rest-client';
import { UnreachableError } from '../errors';

export interface Answer {
  readonly url: URL;
  readonly status: number;
  /** Undefined where it is not JSON. */
  readonly body: unknown;
  readonly location?: string;
  readonly sentKey: boolean;
}

const NO_KEY_HINT = 'This command found no key to send. Set MCP_BOX_KEY to one.';

/** What to tell the user of an answer that is not the one asked for. */
export function refusalOf({ url, status, body, location, sentKey }: Answer): Error {
  if (isObject(body) && typeof body.error === 'string' && 'statusCode' in body) {
    const hint = !sentKey && (status === 401 || status === 403) ? `\n${NO_KEY_HINT}` : '';
    return new ApiError(
      status,
      body.error + hint,
      typeof body.line === 'number' ? body.line : undefined,
    );
  }
  if (isObject(body) && 'jsonrpc' in body) {
    const guess =
      url.port &&
      `, the next one up: --url ${url.protocol}//${url.hostname}:${Number(url.port) + 1}`;
    return new UnreachableError(
      `${url.origin} is the MCP port. These commands use the admin port${guess}`,
    );
  }
  // A redirect is not followed, as the key would go with it.
  const said = location ? `redirects to ${location}` : `answered with status ${status}`;
  return new UnreachableError(
    `${url.href} ${said}, which MCP Box's admin API would not. Check --url.`,
  );
}
