import { execFileSync } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { formatBackup } from '../../src/storage/backup/backup-format';
import type { Declaration } from '../../src/storage/uploads/stored-upload';
import { ADD_TOOL, type Box, boxEnvironment, MAIN } from '../support/box';

/** What the Box found `add` to declare. Copies that differ only in name need no import of their own. */
export async function declarationOfAdd(box: Box): Promise<Declaration> {
  const { tools, requirements } = await box.admin<{
    tools: Declaration['tools'];
    requirements: string[];
  }>('GET', '/tools/add');
  return { tools, pins: requirements };
}

/** Stores that many uploads of one tool each, `add` and then `add_1` onward, as a restore would. */
export async function fillHome(
  home: string,
  count: number,
  { tools, pins }: Declaration,
): Promise<string> {
  const items = Array.from({ length: count }, (_, index) => {
    const name = index === 0 ? 'add' : `add_${index}`;
    return {
      entry: { mcp_tool_name: name, mcp_tool_code: ADD_TOOL.replace('add', name) },
      declaration: { tools: tools.map((tool) => ({ ...tool, name })), pins },
    };
  });
  const input = await text(formatBackup(items));
  execFileSync(process.execPath, [MAIN, 'import', '-'], {
    input,
    cwd: '/',
    env: boxEnvironment(home),
    stdio: 'pipe',
  });
  return home;
}
