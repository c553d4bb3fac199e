import type { Listen } from '../../config/settings';
import type { ExportOptions, ImportFlags } from '../backup/backup.command';
import type { BoxCommand } from '../box-command';
import { doctor } from '../doctor/doctor.command';
import { parseCount, parseHost, parsePort } from '../option-parsers';

interface Address {
  readonly host: string;
  readonly port: number;
}

function withAddress(command: BoxCommand): BoxCommand {
  return command
    .option('--host <host>', 'the address to listen on', parseHost, 'localhost')
    .option('--port <port>', 'the MCP port', parsePort, 47070);
}

function listenOn({ host, port }: Address): Listen {
  return { host, mcpPort: port, adminPort: port + 1 };
}

/** These import their code when they run, so that the REST clients never load Nest. */
export function registerServerCommands(program: BoxCommand): void {
  withAddress(program.command('serve'))
    .examples('mcp-box serve --host 0.0.0.0 --port 8000')
    .description('serve MCP over HTTP, and the admin API on the next port')
    .action(async (address: Address) => {
      const { serve } = await import('../../bootstrap/serve.js');
      await serve(listenOn(address));
    });

  program
    .command('stdio')
    .examples('mcp-box stdio --toolsets tools,llms')
    .description('serve the same tools over standard input and output, and open no port')
    .option('--compact', 'list only search_tools and call_tool')
    .option(
      '--toolsets <names>',
      'offer only these, comma-separated: tools, hostops, llms, authoring',
    )
    .action(async (options: { compact?: boolean; toolsets?: string }) => {
      const { stdio } = await import('../../bootstrap/stdio.js');
      await stdio(options);
    });

  withAddress(program.command('doctor'))
    .description('check that this machine can serve; with --url, try a running server')
    .examples('mcp-box doctor', 'mcp-box doctor --url http://localhost:47071')
    .clientAction((context, options: Address & { url?: string }) =>
      doctor(context, options.url ? undefined : listenOn(options)),
    );

  program
    .command('export')
    .examples('mcp-box export backup.jsonl', 'mcp-box export --full --with-keys box.tar.gz')
    .description('write a backup of the store, or with --full of the whole server')
    .argument('[file]', 'where to write it; "-" is the standard output', '-')
    .option('--full', "write a .tar.gz that also has each upload's /data, SSH files and settings")
    .option('--with-keys', 'with --full: add the admin, encryption and SSH keys, and passwords')
    .action(async (file: string, options: ExportOptions) => {
      const { exportTo } = await import('../backup/backup.command.js');
      await exportTo(file, options);
    });

  program
    .command('import')
    .examples('mcp-box import backup.jsonl', 'mcp-box import box.tar.gz')
    .description('add a backup, a full backup or an mcp-tool.json to this server')
    .argument('<file>', 'what to read; "-" is the standard input')
    .option('--replace', 'overwrite stored items and files that have the same names', false)
    .option('--old-key-file <file>', "the backup's encryption key, if this server has another")
    .action(async (file: string, options: ImportFlags) => {
      const { importFrom } = await import('../backup/backup.command.js');
      await importFrom(file, options);
    });

  program
    .command('rotate-encryption-key')
    .examples(
      'mcp-box rotate-encryption-key',
      'MCP_BOX_NEW_ENCRYPTION_KEY="$(cat new.key)" mcp-box rotate-encryption-key',
    )
    .description('encrypt the secrets with a new key, and hand it to the running servers')
    .option('--wait <seconds>', 'how long servers get to confirm the new key', parseCount, 10)
    .action(async ({ wait }: { wait: number }) => {
      const { rotateEncryptionKey } = await import('../rotate-key.command.js');
      await rotateEncryptionKey(wait);
    });
}
