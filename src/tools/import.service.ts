import { Injectable } from '@nestjs/common';
import type { Program } from '../sandbox/program';
import { LoadError } from '../sandbox/sandbox.errors';
import { type Inspection, SandboxService } from '../sandbox/sandbox.service';
import type { Declaration } from '../storage/uploads/stored-upload';
import { contentDefinitions } from './schemas/content-definitions';
import { toolDefinitions } from './schemas/tool-definitions';
import { blamesLibraryVersion, requirementChoices } from './sources/file/library-versions';
import { readRequirements } from './sources/file/requirements';

@Injectable()
export class ImportService {
  constructor(private readonly sandbox: SandboxService) {}

  /** Finds out, in a sandbox, what the code declares. Stores and publishes nothing. */
  async declarationOf(candidate: Omit<Program, 'pins'>): Promise<Declaration> {
    const { program, listings } = await this.inspect(candidate);
    if (Object.values(listings).flat().length === 0) {
      throw new LoadError('The file declares no tool. Put @mcp.tool above a function.');
    }
    return {
      tools: toolDefinitions(listings.tools),
      ...contentDefinitions(listings),
      pins: program.pins,
    };
  }

  /** Goes on to another version of the file's library for as long as the version is to blame. */
  private async inspect(candidate: Omit<Program, 'pins'>): Promise<Inspection> {
    let failure: LoadError | undefined;
    for (const choice of requirementChoices(candidate.code, readRequirements(candidate.code))) {
      try {
        return await this.sandbox.inspect(candidate, choice);
      } catch (error) {
        if (!(error instanceof LoadError)) throw error;
        // A traceback from another version means that the file got further there.
        if (blamesLibraryVersion(error.message)) failure ??= error;
        else throw error.message.includes('Traceback') ? error : (failure ?? error);
      }
    }
    throw failure as LoadError;
  }
}
