import { spawnSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { tempDirectory } from '../support/box';
import { connectClient } from '../support/client';
import { eventually } from '../support/eventually';

const ROOT = resolve(__dirname, '..', '..');
export const BASE_IMAGE = process.env.MCP_BOX_BASE_IMAGE ?? 'node:24-trixie-slim';

interface RunOptions {
  env?: Record<string, string>;
  input?: string;
}

/** The real compose file and scripts, in a copy of the checkout that has its own .env and backups. */
export class Deployment {
  readonly directory = tempDirectory();
  key = '';

  constructor() {
    const listed = spawnSync('git', ['ls-files', '-zco', '--exclude-standard'], { cwd: ROOT });
    for (const file of String(listed.stdout).split('\0').filter(Boolean)) {
      cpSync(join(ROOT, file), join(this.directory, file));
    }
  }

  try([command, ...args]: string[], { env, input }: RunOptions = {}) {
    // Docker's own settings stay where they are when a test changes HOME.
    const DOCKER_CONFIG = process.env.DOCKER_CONFIG ?? join(homedir(), '.docker');
    return spawnSync(command!, args, {
      cwd: this.directory,
      env: { ...process.env, DOCKER_CONFIG, ...env },
      input,
      encoding: 'utf8',
      timeout: 900_000,
      maxBuffer: 2 ** 26,
    });
  }

  run(command: string[], options?: RunOptions) {
    const { status, stdout, stderr, error } = this.try(command, options);
    if (status === 0) return stdout.trim();
    throw new Error(`${command.join(' ')}: ${error?.message ?? status}\n${stdout}\n${stderr}`);
  }

  inServer(script: string, input?: string) {
    return this.run(['docker', 'compose', 'exec', '-T', 'mcp-box', 'sh', '-c', script], { input });
  }

  volumes(args: string[], input?: string) {
    return this.try(['scripts/docker/manage-volumes.sh', ...args], { input });
  }

  start(args: string[] = [], env?: RunOptions['env']) {
    const output = this.run(['scripts/docker/start.sh', ...args], { env });
    this.key = /^Admin key: (\S+)$/m.exec(output)![1]!;
    return output;
  }

  connect() {
    const server = { mcpPort: 47070, main: '', env: {} };
    // Blocking on a script keeps this process from noticing that a kept connection has closed.
    return eventually(() => connectClient('http-2026', server, { key: this.key }), 5000);
  }

  async add(name: string, body: string): Promise<any> {
    const url = `http://localhost:47071/add_mcp_tool/?mcp_tool_name=${name}`;
    const headers = { Authorization: `Bearer ${this.key}`, Connection: 'close' };
    return (await fetch(url, { method: 'POST', headers, body })).json();
  }

  removeDirectory() {
    rmSync(this.directory, { recursive: true, force: true });
  }
}
