import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { GuestRequest, PendingRequest } from '../guest-message';
import { ask } from '../guest-requests';
import type { ServerRequests } from './server-requests';

const CAPABILITIES = new Map<string, 'elicitation' | 'sampling' | 'roots'>([
  ['elicitation/create', 'elicitation'],
  ['sampling/createMessage', 'sampling'],
  ['roots/list', 'roots'],
]);
const AMBIGUOUS =
  'This server is shared, and is working for several callers, so the Box cannot tell whom to ask. ' +
  'Try again, or take "isolation": "shared" out of its policy.';

/**
 * Answers a stdio server's own requests. They do not say which call made them, so they are passed
 * on only while all of the server's work is for one caller.
 */
export class ServerQuestions {
  private readonly asking = new Set<PendingRequest>();

  constructor(private readonly requests: ServerRequests) {}

  readonly answer = async ({ method, params }: GuestRequest): Promise<unknown> => {
    if (method === 'ping') return {};
    const capability = CAPABILITIES.get(method);
    if (!capability) {
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, `Unknown method "${method}".`);
    }
    const { requests } = this;
    const calls = requests.hasSeveralCallers ? [] : requests.all.filter(({ call }) => call);
    const able = calls.filter(({ call }) => call?.context.clientCapabilities?.[capability]);
    // Servers ask for roots as they start, and expect a list.
    if (capability === 'roots' && able.length === 0) return { roots: [] };
    if (requests.hasSeveralCallers) throw new Error(AMBIGUOUS);

    const candidates = able.length > 0 ? able : calls;
    for (;;) {
      const open = candidates.filter(({ id }) => requests.get(id));
      const request = open.findLast((each) => !this.asking.has(each)) ?? open.at(-1);
      if (!request?.call) throw new Error(`"${method}" can be sent only while a call is running.`);
      this.asking.add(request);
      try {
        return (await ask({ input: { method, params } }, request.call.context)).input;
      } catch (error) {
        // If the chosen call ended without answering, another call may have asked, so try the next.
        if (requests.get(request.id) || request.call.context.signal.aborted) throw error;
      } finally {
        this.asking.delete(request);
      }
    }
  };
}
