import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { hints, HostArgument, Toolset, UnloggedArguments } from '../../catalogue/tool.decorators';
import { runInput, runManyInput, runManyResult, runResult, RunService } from './run.service';

@McpController()
@Toolset('hostops')
export class RunTools {
  constructor(private readonly runs: RunService) {}

  @Tool({
    name: 'run',
    title: 'Run a command',
    description:
      'Run a shell command on an SSH host and wait for it. A non-zero exit is a normal result. ' +
      'Long output keeps its start and end. A timeout kills the remote processes; for long work use start.',
    annotations: hints('destructive', 'openWorld'),
    parameters: runInput,
    outputSchema: runResult,
  })
  @ToolScopes(['hosts:run'])
  @HostArgument('host')
  @UnloggedArguments(['stdin'])
  run(
    @Payload() args: z.output<typeof runInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof runResult>> {
    return this.runs.run(args, context);
  }

  @Tool({
    name: 'run_many',
    title: 'Run a command on many hosts',
    description:
      'Run one shell command on several SSH hosts in parallel. Hosts with the same outcome are grouped, ' +
      'and one that fails does not stop the others.',
    annotations: hints('destructive', 'openWorld'),
    parameters: runManyInput,
    outputSchema: runManyResult,
  })
  @ToolScopes(['hosts:run'])
  @HostArgument({ name: 'hosts', globs: true })
  @UnloggedArguments(['stdin'])
  runMany(
    @Payload() args: z.output<typeof runManyInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof runManyResult>> {
    return this.runs.runMany(args, context);
  }
}
