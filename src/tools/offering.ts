import type { CatalogueService } from '../gateway/catalogue.service';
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
  return catalogue.publish(
    declaration.tools.map((definition) => ({
      definition,
      toolset: 'tools',
      scope: 'call',
      provider: providerName(program.name),
      call: (args, context) => sandbox.call(program, definition.name, args, context),
    })),
  );
}

function providerName(upload: string): string {
  return `the upload "${upload}"`;
}
