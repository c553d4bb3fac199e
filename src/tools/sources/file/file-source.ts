import { Injectable } from '@nestjs/common';
import type { Entrypoint, Program, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { Description, Pins, SourceKind } from '../source-kind';
import {
  blamesLibraryVersion,
  importsFastMcp,
  libraryImports,
  requirementChoices,
} from './libraries';
import { normaliseSource } from './normalise-source';
import { readRequirements } from './requirements';

/** One Python file, in Box style or on an MCP library. */
export interface FileSource {
  readonly kind: 'file';
  readonly code: string;
}

@Injectable()
export class FileSourceKind implements SourceKind<FileSource> {
  constructor(private readonly sandbox: SandboxService) {}

  async *resolve({ code }: FileSource): AsyncIterable<Pins> {
    for (const choice of requirementChoices(code, readRequirements(code))) {
      yield await this.sandbox.resolve(choice);
    }
  }

  /** Goes on to another version of the file's library for as long as the version is to blame. */
  async describe(
    source: FileSource,
    options: ProgramOptions,
    locks: AsyncIterable<Pins>,
  ): Promise<Description> {
    let firstFailure: LoadError | undefined;
    let found: Description | undefined;
    try {
      for await (const pins of locks) {
        try {
          found = {
            pins,
            listings: await this.sandbox.inspect(this.launch(source, options, pins)),
          };
          break;
        } catch (error) {
          if (!(error instanceof LoadError && blamesLibraryVersion(error.message))) throw error;
          firstFailure ??= error;
        }
      }
    } catch (error) {
      // A traceback from another version means that the file got further there.
      if (!firstFailure || !(error instanceof LoadError) || error.message.includes('Traceback'))
        throw error;
    }
    if (!found) throw firstFailure as LoadError;
    if (Object.values(found.listings).flat().length > 0) return found;
    throw new LoadError('The file declares no tool. Put @mcp.tool above a function.');
  }

  launch({ code }: FileSource, options: ProgramOptions, pins: Pins): Program {
    return { ...options, pins, entrypoint: () => entrypointOf(options.name, code) };
  }
}

function entrypointOf(name: string, code: string): Entrypoint {
  const params = { name, code: normaliseSource(code), fastmcp: importsFastMcp(code) };
  return libraryImports(code).length > 0
    ? { worker: 'library', method: 'box/serve', params }
    : { worker: 'serial', method: 'box/load', params };
}
