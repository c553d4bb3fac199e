import { type ClientCapabilities, isSpecType } from '@modelcontextprotocol/server';
import type { InputRequest } from '../common/client-link';
import { holdsExactNumber } from '../common/exact-json';

export type InputRequests = Readonly<Record<string, InputRequest>>;
export type Answers = Record<string, Record<string, unknown>>;

/** The capabilities that the client lacks for these requests, or undefined if it has them all. */
export function missingCapabilities(
  requests: InputRequests,
  declared: ClientCapabilities = {},
): ClientCapabilities | undefined {
  const missing: ClientCapabilities = {};
  for (const { method, params = {} } of Object.values(requests)) {
    if (method === 'roots/list' && !declared.roots) missing.roots = {};
    if (method === 'sampling/createMessage') {
      if (!declared.sampling) missing.sampling ??= {};
      if ((params.tools ?? params.toolChoice) && !declared.sampling?.tools) {
        missing.sampling = { tools: {} };
      }
    }
    if (method === 'elicitation/create') {
      const mode = params.mode === 'url' ? 'url' : 'form';
      // A client that declares no elicitation mode predates URL mode, and supports forms.
      const modes = declared.elicitation && {
        form: !declared.elicitation.url,
        ...declared.elicitation,
      };
      if (!modes?.[mode]) missing.elicitation = { ...missing.elicitation, [mode]: {} };
    }
  }
  return Object.keys(missing).length > 0 ? missing : undefined;
}

/** Only the capabilities that `missingCapabilities` reads, which are small enough to store. */
export function askableCapabilities({
  elicitation,
  sampling,
  roots,
}: ClientCapabilities = {}): ClientCapabilities {
  const flag = (name: string, value: unknown): object => (value ? { [name]: {} } : {});
  return {
    ...(elicitation && {
      elicitation: { ...flag('form', elicitation.form), ...flag('url', elicitation.url) },
    }),
    ...(sampling && { sampling: flag('tools', sampling.tools) }),
    ...flag('roots', roots),
  };
}

export function describeMissing(missing: ClientCapabilities): string {
  const names = Object.entries(missing).map(([name, parts]) => {
    const named = Object.keys(parts ?? {}).join(', ');
    return named ? `${name} (${named})` : name;
  });
  return `This needs a client that supports ${names.join(' and ')}, and your client has not declared that capability.`;
}

export function isAnswerTo({ method }: InputRequest, answer: unknown): answer is Answers[string] {
  // The SDK would mistake a large integer, which is a raw JSON value here, for an object.
  if (method === 'elicitation/create') return isSpecType.ElicitResult(rounded(answer));
  if (method === 'roots/list') return isSpecType.ListRootsResult(answer);
  return isSpecType.CreateMessageResultWithTools(answer);
}

function rounded(value: unknown): unknown {
  return holdsExactNumber(value) ? JSON.parse(JSON.stringify(value)) : value;
}
