import { Injectable } from '@nestjs/common';
import { SandboxService } from '../sandbox/sandbox.service';
import type { Declaration } from '../storage/store';
import { readRequirements } from './requirements';
import { toolDefinitions } from './tool-definitions';

@Injectable()
export class ImportService {
  constructor(private readonly sandbox: SandboxService) {}

  /** Finds out, in a sandbox, what the code declares. Stores and publishes nothing. */
  async declarationOf(name: string, code: string): Promise<Declaration> {
    const { program, tools } = await this.sandbox.inspect(name, code, readRequirements(code));
    return { tools: toolDefinitions(tools), pins: program.pins };
  }
}
