import { Command, InvalidArgumentError } from 'commander';
import { VERSION } from '../common/version';

function parsePort(text: string): number {
  const port = Number(text);
  if (Number.isInteger(port) && port >= 1 && port <= 65534) return port;
  throw new InvalidArgumentError('Expected 1 to 65534; the admin port is the next one up.');
}

function parseHost(text: string): string {
  // Node would bind an empty host to every address.
  if (!text.trim()) throw new InvalidArgumentError('Expected a host name or an address.');
  return text.toLowerCase().replace(/^\[(.*)\]$/, '$1');
}

// Each command loads its own code, so that --help does not wait for the server's.
export const program = new Command('mcp-box')
  .description('A self-hosted MCP server for your own sandboxed Python tools.')
  .version(VERSION);

program
  .command('serve', { isDefault: true })
  .description('serve MCP over HTTP, and the admin API on the next port')
  .option('--host <host>', 'the address to listen on', parseHost, 'localhost')
  .option('--port <port>', 'the MCP port', parsePort, 47070)
  .action(async ({ host, port }: { host: string; port: number }) => {
    const { serve } = await import('./serve.command.js');
    await serve({ host, mcpPort: port, adminPort: port + 1 });
  });

program
  .command('stdio')
  .description('serve the same tools over standard input and output, and open no port')
  .option('--compact', 'list only search_tools and call_tool')
  .option(
    '--toolsets <names>',
    'offer only these, comma-separated: tools, hostops, llms, authoring',
  )
  .action(async (options: { compact?: boolean; toolsets?: string }) => {
    const { stdio } = await import('./stdio.command.js');
    await stdio(options);
  });

program
  .command('export')
  .description('write all that the store holds to a backup')
  .argument('[file]', 'where to write it; "-" is the standard output', '-')
  .action(async (file: string) => {
    const { exportTo } = await import('./backup.command.js');
    await exportTo(file);
  });

program
  .command('import')
  .description('add a backup, or an mcp-tool.json, to the store')
  .argument('<file>', 'what to read; "-" is the standard input')
  .option('--replace', 'overwrite what the store holds under the same names', false)
  .action(async (file: string, { replace }: { replace: boolean }) => {
    const { importFrom } = await import('./backup.command.js');
    await importFrom(file, replace);
  });
