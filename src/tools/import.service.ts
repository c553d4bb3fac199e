import { Injectable } from '@nestjs/common';
import type { Program } from '../sandbox/program';
import { SandboxService } from '../sandbox/sandbox.service';
import type { Declaration } from '../storage/store';
import { readRequirements } from './requirements';
import { toolDefinitions } from './tool-definitions';

@Injectable()
export class ImportService {
  constructor(private readonly sandbox: SandboxService) {}

  /** Finds out, in a sandbox, what the code declares. Stores and publishes nothing. */
  async declarationOf(candidate: Omit<Program, 'pins'>): Promise<Declaration> {
    const { program, tools } = await this.sandbox.inspect(
      candidate,
      readRequirements(candidate.code),
    );
    return { tools: toolDefinitions(tools), pins: program.pins };
  }
}
