import { type CompleteResult, METHOD_NOT_FOUND, ProtocolError } from '@modelcontextprotocol/server';
import type { CatalogueService, Offered } from '../gateway/catalogue.service';
import type { Program } from '../sandbox/program';
import type { SandboxService } from '../sandbox/sandbox.service';
import type { Declaration } from '../storage/store';

/** Why what an upload declares cannot be published beside all that other providers offer. */
export function conflictOf(
  catalogue: CatalogueService,
  upload: string,
  declaration: Declaration,
): string | undefined {
  return catalogue.conflict(declaration.tools, providerName(upload), declaration);
}

/** Puts all that an upload declares into the catalogue, and returns the function that withdraws it. */
export function offer(
  catalogue: CatalogueService,
  sandbox: SandboxService,
  program: Program,
  declaration: Declaration,
): () => void {
  const offered: Offered = {
    toolset: 'tools',
    scope: 'call',
    provider: providerName(program.name),
  };
  return catalogue.publish(
    declaration.tools.map((definition) => ({
      ...offered,
      definition,
      call: (args, context) => sandbox.call(program, definition.name, args, context),
    })),
    {
      ...offered,
      declared: declaration,
      request: (method, params, context) => {
        const result = sandbox.request(program, method, params, context);
        return method === 'completion/complete' ? result.catch(noSuggestions) : result;
      },
    },
  );
}

/** The Box tells clients that it completes, and most uploads have no handler for that. */
function noSuggestions(error: unknown): CompleteResult {
  if (error instanceof ProtocolError && error.code === METHOD_NOT_FOUND) {
    return { completion: { values: [] } };
  }
  throw error;
}

function providerName(upload: string): string {
  return `the upload "${upload}"`;
}
