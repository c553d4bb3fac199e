import { type CompleteResult, METHOD_NOT_FOUND, ProtocolError } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { CallContext } from '../../catalogue/call-context';
import type { CatalogueEntry, Origin } from '../../catalogue/catalogue-entry';
import { CatalogueService } from '../../catalogue/catalogue.service';
import type { Program, SandboxCall } from '../../sandbox/program';
import { SandboxService } from '../../sandbox/sandbox.service';
import type { Declaration } from '../../storage/uploads/stored-upload';
import { forClients } from '../schemas/client-schema';
import { RunbookCalls } from './runbook-calls.service';

/** Ties what an upload declares, in the catalogue, to its program in the sandbox. */
@Injectable()
export class UploadProvider {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly sandbox: SandboxService,
    private readonly runbooks: RunbookCalls,
  ) {}

  /** Why what an upload declares cannot be published beside all that other providers offer. */
  conflict(upload: string, declaration: Declaration): string | undefined {
    return this.catalogue.conflict(declaration.tools, providerName(upload), declaration);
  }

  /** Publishes all that an upload declares, and returns the function that withdraws it. */
  publish(program: Program, declaration: Declaration, origin: Origin): () => void {
    const entry: CatalogueEntry = {
      toolset: 'tools',
      scope: 'call',
      provider: providerName(program.name),
      origin,
      mask: program.mask,
    };
    const granted = (context: CallContext): SandboxCall =>
      this.runbooks.contextFor(program, context);
    return this.catalogue.publish(
      declaration.tools.map((definition) => ({
        ...entry,
        definition: forClients(definition),
        call: (args, context) =>
          this.sandbox.call(program, definition.name, args, granted(context)),
      })),
      {
        ...entry,
        declared: declaration,
        request: (method, params, context) => {
          const result = this.sandbox.request(program, method, params, granted(context));
          return method === 'completion/complete' ? result.catch(noSuggestions) : result;
        },
      },
    );
  }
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
