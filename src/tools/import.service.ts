import { Injectable } from '@nestjs/common';
import type { Program } from '../sandbox/program';
import { LoadError } from '../sandbox/sandbox.errors';
import { SandboxService } from '../sandbox/sandbox.service';
import type { Declaration } from '../storage/store';
import { contentDefinitions } from './content-definitions';
import { withLibrary } from './dialect';
import { readRequirements } from './requirements';
import { toolDefinitions } from './tool-definitions';

@Injectable()
export class ImportService {
  constructor(private readonly sandbox: SandboxService) {}

  /** Finds out, in a sandbox, what the code declares. Stores and publishes nothing. */
  async declarationOf(candidate: Omit<Program, 'pins'>): Promise<Declaration> {
    const { program, listings } = await this.sandbox.inspect(
      candidate,
      withLibrary(candidate.code, readRequirements(candidate.code)),
    );
    if (Object.values(listings).flat().length === 0) {
      throw new LoadError('The file declares no tool. Put @mcp.tool above a function.');
    }
    return {
      tools: toolDefinitions(listings.tools),
      ...contentDefinitions(listings),
      pins: program.pins,
    };
  }
}
