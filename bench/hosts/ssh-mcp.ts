import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Hosts } from '../../test/support/ssh-hosts/hosts';

const PREFIX = resolve('.venv', 'peers', 'ssh-mcp');
const PACKAGE = join(PREFIX, 'node_modules', 'ssh-mcp');

/** Installs the newest release apart from the project's packages, and resolves to its version. */
export async function installSshMcp(): Promise<string> {
  const options = ['--prefix', PREFIX, '--ignore-scripts', '--omit=optional', '--no-audit'];
  await promisify(execFile)('npm', ['install', ...options, 'ssh-mcp@latest']);
  const manifest = readFileSync(join(PACKAGE, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}

export async function connectSshMcp(hosts: Hosts, user: string, home: string): Promise<Client> {
  const target = ['--host=127.0.0.1', `--port=${hosts.port}`, `--user=${user}`];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [join(PACKAGE, 'build', 'index.js'), ...target, `--key=${hosts.identityFile}`],
    // A config file in the real home would win over --host, and send the calls to a real server.
    env: { HOME: home },
    stderr: 'ignore',
  });
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(transport);
  return client;
}
