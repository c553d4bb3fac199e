import type { IncomingMessage } from 'node:http';
import type { Caller } from '../../access/caller';

/** mcp-nest hands on only Node's own request, so the caller travels there. */
type IdentifiedRequest = IncomingMessage & { user?: Caller };

export function setCaller(request: IdentifiedRequest, caller: Caller): void {
  request.user = caller;
}

export function callerOf(request: unknown): Caller {
  const caller = (request as IdentifiedRequest | undefined)?.user;
  if (!caller) throw new Error('A request reached the gateway without being identified');
  return caller;
}
