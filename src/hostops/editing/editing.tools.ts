import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { hints, HostArgument, Toolset } from '../../catalogue/tool.decorators';
import { alias, commandText, optionalText } from '../parameters';
import { addHostInput } from './host-block';
import { forgetHostResult, HostKeys, type Trusted, trustHostResult } from './host-keys.service';
import { type Copied, copyIdResult, KeyInstaller } from './key-installer.service';
import {
  addHostResult,
  ManagedHosts,
  type Removed,
  removeHostResult,
} from './managed-hosts.service';

const removeHostInput = z.object({
  alias,
  forget_known: z.boolean().default(true).describe('Also forget its host keys'),
  drop_secret: z.boolean().default(false).describe('Also delete its stored password'),
});

const forgetHostInput = z.object({
  target: commandText.describe('An alias, a hostname or hostname:port'),
});

const trustHostInput = forgetHostInput.extend({
  replace: z
    .boolean()
    .default(false)
    .describe('Replace a changed key. Only once the user has confirmed the change'),
  fingerprint: commandText.optional().describe('Trust only the key with this SHA256:…'),
});

const copyIdInput = z.object({
  alias,
  identity: optionalText.describe("Path of the key. Default: the host's own identity"),
});

type TrustHostInput = z.output<typeof trustHostInput>;
type CopyIdInput = z.output<typeof copyIdInput>;

@McpController()
@Toolset('hostops')
export class EditingTools {
  constructor(
    private readonly hosts: ManagedHosts,
    private readonly keys: HostKeys,
    private readonly installer: KeyInstaller,
  ) {}

  @Tool({
    name: 'add_host',
    title: 'Add a host',
    description:
      'Add an SSH host, or replace one that add_host wrote. It does not connect: ' +
      'for a new machine, follow with trust_host and copy_id.',
    annotations: hints('destructive', 'idempotent'),
    parameters: addHostInput,
    outputSchema: addHostResult,
  })
  @ToolScopes(['admin'])
  @HostArgument('alias')
  addHost(@Payload() host: z.output<typeof addHostInput>): Promise<z.output<typeof addHostResult>> {
    return this.hosts.add(host);
  }

  @Tool({
    name: 'remove_host',
    title: 'Remove a host',
    description: 'Remove a host that add_host wrote. Nothing changes on the machine itself.',
    annotations: hints('destructive'),
    parameters: removeHostInput,
    outputSchema: removeHostResult,
  })
  @ToolScopes(['admin'])
  @HostArgument('alias')
  removeHost(@Payload() removal: z.output<typeof removeHostInput>): Promise<Removed> {
    return this.hosts.remove(removal);
  }

  @Tool({
    name: 'forget_host',
    title: "Forget a host's keys",
    description: "Remove a host's keys from known_hosts. Its alias stays.",
    annotations: hints('destructive', 'idempotent'),
    parameters: forgetHostInput,
    outputSchema: forgetHostResult,
  })
  @ToolScopes(['admin'])
  @HostArgument('target')
  forgetHost(
    @Payload() args: z.output<typeof forgetHostInput>,
  ): Promise<z.output<typeof forgetHostResult>> {
    return this.keys.forget(args.target);
  }

  @Tool({
    name: 'trust_host',
    title: "Trust a host's keys",
    description:
      "Fetch a host's keys, record them in known_hosts and return their fingerprints. " +
      'A changed key is reported, not replaced.',
    annotations: hints('destructive', 'idempotent', 'openWorld'),
    parameters: trustHostInput,
    outputSchema: trustHostResult,
  })
  @ToolScopes(['admin'])
  @HostArgument('target')
  trustHost(@Payload() args: TrustHostInput, @Ctx() { signal }: CallContext): Promise<Trusted> {
    return this.keys.trust(args, signal);
  }

  @Tool({
    name: 'copy_id',
    title: 'Install a login key',
    description:
      "Install a public key on a host. If no key works yet, it logs in once with the host's stored password.",
    annotations: hints('destructive', 'idempotent', 'openWorld'),
    parameters: copyIdInput,
    outputSchema: copyIdResult,
  })
  @ToolScopes(['admin'])
  @HostArgument('alias')
  copyId(@Payload() args: CopyIdInput, @Ctx() { signal }: CallContext): Promise<Copied> {
    return this.installer.copy(args.alias, args.identity, signal);
  }
}
