import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { hints, HostArgument, Toolset } from '../../catalogue/tool.decorators';
import { alias } from '../parameters';
import { hostSchema } from '../ssh/host';
import { HostStatus, listHostsResult } from './host-status.service';
import { statusSchema } from './probe-result';

const listHostsInput = z.object({
  refresh: z.boolean().default(false).describe('Probe all hosts now'),
});

const checkHostsInput = z.object({
  aliases: z.array(alias).min(1),
  deep: z.boolean().default(false).describe('Also log in, to test the host key and the login key'),
});

const checkHostsResult = z.object({
  result: z.array(z.object({ alias: z.string(), status: statusSchema, detail: z.string() })),
});

const getHostInput = z.object({ alias });

@McpController()
@Toolset('hostops')
export class StatusTools {
  constructor(private readonly status: HostStatus) {}

  @Tool({
    name: 'list_hosts',
    title: 'List SSH hosts',
    description:
      'List the SSH hosts, and whether each answers. Start here to find an alias. ' +
      'Statuses may be cached; a host added or changed since then is unknown.',
    annotations: hints('readOnly', 'idempotent', 'openWorld'),
    parameters: listHostsInput,
    outputSchema: listHostsResult,
  })
  @ToolScopes(['hosts:read'])
  listHosts(
    @Payload() { refresh }: z.output<typeof listHostsInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof listHostsResult>> {
    return this.status.list(refresh, context);
  }

  @Tool({
    name: 'check_hosts',
    title: 'Check SSH hosts',
    description: 'Test now whether some hosts answer, and say why one does not.',
    annotations: hints('readOnly', 'idempotent', 'openWorld'),
    parameters: checkHostsInput,
    outputSchema: checkHostsResult,
  })
  @ToolScopes(['hosts:read'])
  @HostArgument('aliases')
  async checkHosts(
    @Payload() { aliases, deep }: z.output<typeof checkHostsInput>,
    @Ctx() { signal }: CallContext,
  ): Promise<z.output<typeof checkHostsResult>> {
    return { result: await this.status.check(aliases, deep, signal) };
  }

  @Tool({
    name: 'get_host',
    title: 'Show an SSH host',
    description: "Show an alias's address, user, port and jump host, without connecting.",
    annotations: hints('readOnly', 'idempotent'),
    parameters: getHostInput,
    outputSchema: hostSchema,
  })
  @ToolScopes(['hosts:read'])
  @HostArgument('alias')
  getHost(@Payload() args: z.output<typeof getHostInput>): Promise<z.output<typeof hostSchema>> {
    return this.status.get(args.alias);
  }
}
