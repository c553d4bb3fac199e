import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { hints, HostArgument, Toolset, UnloggedArguments } from '../../catalogue/tool.decorators';
import { FilesService, readInput, readResult, writeInput, writeResult } from './files.service';

@McpController()
@Toolset('hostops')
export class FilesTools {
  constructor(private readonly files: FilesService) {}

  @Tool({
    name: 'read_file',
    title: 'Read a file',
    description:
      'Read a file on an SSH host, or a range of its bytes. Binary data is returned as base64. ' +
      'For a long file, continue from next_offset.',
    annotations: hints('readOnly', 'idempotent', 'openWorld'),
    parameters: readInput,
    outputSchema: readResult,
  })
  @ToolScopes(['hosts:run'])
  @HostArgument('host')
  readFile(
    @Payload() args: z.output<typeof readInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof readResult>> {
    return this.files.read(args, context);
  }

  @Tool({
    name: 'write_file',
    title: 'Write a file',
    description:
      'Create or replace a whole file on an SSH host, atomically, keeping its mode and owner. Returns a diff.',
    annotations: hints('destructive', 'idempotent', 'openWorld'),
    parameters: writeInput,
    outputSchema: writeResult,
  })
  @ToolScopes(['hosts:run'])
  @HostArgument('host')
  @UnloggedArguments(['content'])
  writeFile(
    @Payload() args: z.output<typeof writeInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof writeResult>> {
    return this.files.write(args, context);
  }
}
