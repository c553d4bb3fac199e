import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startBox, tempDirectory } from '../support/box';
import { keyIn, openedBy, runBeside } from '../support/encryption';
import { ageLock, KILL_STEP, killAt } from './kill-points';
import { figure } from './soak';

const SAVES = '@mcp.tool\ndef save() -> None:\n    open("/data/note", "w").write("saved")\n';

it('finishes a full import that was killed before any write, when it is run again', async () => {
  const scratch = tempDirectory();
  const backup = join(scratch, 'box.tar.gz');
  const box = await startBox({ env: { MCP_BOX_TOOLSETS: 'tools' } });
  await box.mustAdd('save', SAVES);
  await box.must('POST', '/call/save', {});
  await box.setSecret('TOKEN', 'a-stored-secret');
  await runBeside(box, ['export', '--full', '--with-keys', backup]);
  const { adminKey } = box;
  await box.stop();

  let write = 1;
  for (; ; write += KILL_STEP) {
    const home = join(scratch, String(write));
    mkdirSync(home);
    const target = { home, env: { PATH: process.env.PATH!, MCP_BOX_HOME: home } };
    const { signal } = await runBeside(target, ['import', backup], killAt(write));
    ageLock(target);
    expect(await runBeside(target, ['import', backup])).toMatchObject({ status: 0 });

    const read = (...path: string[]) => readFileSync(join(home, ...path), 'utf8');
    const [{ mcp_box }] = JSON.parse(read('config', 'mcp-tool.json'));
    expect(readdirSync(join(home, 'data', 'disks'))).toEqual([mcp_box.id]);
    expect(read('data', 'disks', mcp_box.id, 'note')).toBe('saved');
    expect(await openedBy(target, keyIn(home))).toEqual({ TOKEN: 'a-stored-secret' });
    expect(keyIn(home, 'admin.key')).toBe(adminKey);
    expect(read('.env').match(/^MCP_BOX_TOOLSETS=tools$/gm)).toHaveLength(1);
    if (!signal) break;
  }
  expect(write).toBeGreaterThan(10);
  figure(`${write - 1} kills of a full import`);
  rmSync(scratch, { recursive: true });
}, 600_000);
