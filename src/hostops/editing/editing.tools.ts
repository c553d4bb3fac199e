import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type BuiltinTool, builtinTool } from '../../gateway/builtin-tool';
import { alias, commandText } from '../parameters';
import { hostSchema } from '../ssh/host';
import { HostKeys } from './host-keys.service';
import { KeyInstaller } from './key-installer.service';
import { ManagedHosts } from './managed-hosts.service';

const optionalText = z.string().default('');
const target = commandText.describe('An alias, a hostname or hostname:port');
const knownHosts = { target: z.string(), known_hosts_file: z.string(), removed: z.int() };

@Injectable()
export class EditingTools {
  constructor(
    private readonly hosts: ManagedHosts,
    private readonly keys: HostKeys,
    private readonly installer: KeyInstaller,
  ) {}

  readonly tools: BuiltinTool[] = [
    builtinTool({
      name: 'add_host',
      title: 'Add a host',
      description:
        'Add an SSH host, or replace one that add_host wrote. It does not connect: ' +
        'for a new machine, follow with trust_host and copy_id.',
      scope: 'admin',
      hints: ['destructive', 'idempotent'],
      input: z.object({
        alias: commandText.describe('The name that other tools will use'),
        hostname: commandText.describe('DNS name or IP address'),
        user: optionalText,
        port: z.int().min(1).max(65535).default(22),
        identity_file: optionalText.describe('Path of the private key'),
        proxy_jump: optionalText.describe('Aliases or user@host:port, comma-separated'),
        extra: z
          .record(z.string(), z.string())
          .nullable()
          .default(null)
          .describe('More ssh_config options; none that runs commands or forwards'),
      }),
      output: z.object({
        alias: z.string(),
        config_file: z.string(),
        include_added: z.boolean(),
        host: hostSchema,
      }),
      run: (host) => this.hosts.add(host),
    }),
    builtinTool({
      name: 'remove_host',
      title: 'Remove a host',
      description: 'Remove a host that add_host wrote. Nothing changes on the machine itself.',
      scope: 'admin',
      hints: ['destructive'],
      input: z.object({
        alias,
        forget_known: z.boolean().default(true).describe('Also forget its host keys'),
        drop_secret: z.boolean().default(false).describe('Also delete its stored password'),
      }),
      output: z.object({
        alias: z.string(),
        known_hosts_removed: z.int(),
        secret_removed: z.boolean(),
      }),
      run: (removal) => this.hosts.remove(removal),
    }),
    builtinTool({
      name: 'forget_host',
      title: "Forget a host's keys",
      description: "Remove a host's keys from known_hosts. Its alias stays.",
      scope: 'admin',
      hints: ['destructive', 'idempotent'],
      input: z.object({ target }),
      output: z.object(knownHosts),
      run: (args) => this.keys.forget(args.target),
    }),
    builtinTool({
      name: 'trust_host',
      title: "Trust a host's keys",
      description:
        "Fetch a host's keys, record them in known_hosts and return their fingerprints. " +
        'A changed key is reported, not replaced.',
      scope: 'admin',
      hints: ['destructive', 'idempotent', 'openWorld'],
      input: z.object({
        target,
        replace: z
          .boolean()
          .default(false)
          .describe('Replace a changed key. Only once the user has confirmed the change'),
        fingerprint: commandText.optional().describe('Trust only the key with this SHA256:…'),
      }),
      output: z.object({
        ...knownHosts,
        added: z.int(),
        keys: z.array(z.object({ type: z.string(), fingerprint: z.string() })),
      }),
      run: (args, { cancellation }) => this.keys.trust(args, cancellation.signal),
    }),
    builtinTool({
      name: 'copy_id',
      title: 'Install a login key',
      description:
        "Install a public key on a host. Where no key works yet, it logs in once with the host's stored password.",
      scope: 'admin',
      hints: ['destructive', 'idempotent', 'openWorld'],
      input: z.object({
        alias,
        identity: optionalText.describe("Path of the key. Default: the host's own identity"),
      }),
      output: z.object({ alias: z.string(), ok: z.boolean(), detail: z.string() }),
      run: (args, { cancellation }) =>
        this.installer.copy(args.alias, args.identity, cancellation.signal),
    }),
  ];
}
