import type { ClientCapabilities } from '@modelcontextprotocol/server';
import type { ClientLink } from '../../../common/client-link';

/**
 * For a session that belongs to no single client. A server may list some tools only to clients with
 * these.
 */
export const ALL_CAPABILITIES: ClientCapabilities = {
  elicitation: { form: {}, url: {} },
  sampling: { tools: {} },
  roots: {},
};

/** What the call's client can be asked. Nothing else that it declared reaches the server. */
export function capabilitiesOf({ ask, clientCapabilities }: ClientLink): ClientCapabilities {
  const { elicitation, sampling, roots } = (ask && clientCapabilities) ?? {};
  return {
    ...(elicitation && {
      elicitation: {
        ...((elicitation.form ?? !elicitation.url) && { form: {} }),
        ...(elicitation.url && { url: {} }),
      },
    }),
    ...(sampling && { sampling: { ...(sampling.tools && { tools: {} }) } }),
    ...(roots && { roots: {} }),
  };
}
