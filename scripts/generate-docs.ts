// Writes the files that derive from the code. With --check, only fails if any is stale.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, type Tool } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { format, resolveConfig } from 'prettier';
import { program } from '../src/cli/program';
import { definitions } from '../src/config/definitions';
import { commandReference } from './command-reference';
import { envExample, settingsPage } from './settings-reference';
import { toolReference } from './tool-reference';

async function builtinTools(): Promise<Tool[]> {
  const home = mkdtempSync(join(tmpdir(), 'mcp-box-docs-'));
  const client = new Client({ name: 'docs', version: '1' });
  const server = { command: process.execPath, args: ['dist/main.js', 'stdio'] };
  try {
    // Without a rule, `get_call` and `cancel_call` are not listed.
    const rules = join(home, 'data', 'approval-rules');
    mkdirSync(rules, { recursive: true });
    writeFileSync(join(rules, 'all.json'), '{"tools": ["*"]}');
    const env = { MCP_BOX_HOME: home, MCP_BOX_LOG_LEVEL: 'error' };
    await client.connect(new StdioClientTransport({ ...server, env }));
    return (await client.listTools()).tools;
  } finally {
    await client.close();
    rmSync(home, { recursive: true, force: true });
  }
}

async function main(checkOnly: boolean): Promise<void> {
  const style = { ...(await resolveConfig('README.md')), parser: 'markdown' };
  const files = {
    'docs/reference/settings.md': await format(settingsPage(definitions), style),
    'docs/reference/built-in-tools.md': await format(toolReference(await builtinTools()), style),
    'docs/reference/commands.md': await format(commandReference(program), style),
    '.env.example': envExample(definitions),
  };
  for (const [path, text] of Object.entries(files)) {
    if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
    if (checkOnly) {
      console.error(`${path} is stale. Run \`npm run docs\`.`);
      process.exitCode = 1;
    } else {
      writeFileSync(path, text);
      console.log(`Wrote ${path}`);
    }
  }
}

void main(process.argv.includes('--check'));
