import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type BuiltinTool, builtinTool } from '../../gateway/builtin-tool';
import { alias } from '../parameters';
import { hostSchema } from '../ssh/host';
import { HostStatus } from './host-status.service';
import { statusSchema } from './verdict';

@Injectable()
export class StatusTools {
  constructor(private readonly status: HostStatus) {}

  readonly tools: BuiltinTool[] = [
    builtinTool({
      name: 'list_hosts',
      title: 'List SSH hosts',
      description:
        'List the SSH hosts, and whether each answers. Start here to find an alias. ' +
        'Statuses may be cached; a host added or changed since then is unknown.',
      scope: 'hosts:read',
      hints: ['readOnly', 'idempotent', 'openWorld'],
      input: z.object({ refresh: z.boolean().default(false).describe('Probe all hosts now') }),
      output: z.object({
        checked_ago: z.number().describe('Age of the statuses in seconds'),
        hosts: z.array(hostSchema.extend({ status: statusSchema })),
        skipped: z
          .array(z.object({ alias: z.string(), reason: z.string() }))
          .optional()
          .describe('Aliases that ssh cannot use'),
      }),
      run: ({ refresh }, context) => this.status.list(refresh, context),
    }),
    builtinTool({
      name: 'check_hosts',
      title: 'Check SSH hosts',
      description: 'Test now whether some hosts answer, and say why one does not.',
      scope: 'hosts:read',
      hints: ['readOnly', 'idempotent', 'openWorld'],
      input: z.object({
        aliases: z.array(alias).min(1),
        deep: z.boolean().default(false).describe('Also log in, which tests the host key and ours'),
      }),
      output: z.object({
        result: z.array(z.object({ alias: z.string(), status: statusSchema, detail: z.string() })),
      }),
      run: async ({ aliases, deep }, { cancellation }) => ({
        result: await this.status.check(aliases, deep, cancellation.signal),
      }),
    }),
    builtinTool({
      name: 'get_host',
      title: 'Show an SSH host',
      description: "Show an alias's address, user, port and jump host, without connecting.",
      scope: 'hosts:read',
      hints: ['readOnly', 'idempotent'],
      input: z.object({ alias }),
      output: hostSchema,
      run: (args) => this.status.get(args.alias),
    }),
  ];
}
