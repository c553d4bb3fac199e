import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startBox } from '../support/box';

const BLOCKED = `#!/bin/sh
[ "$1" = --help ] && exit 0
echo "bwrap: setting up uid map: Permission denied" >&2
exit 1
`;

it.each([
  ['missing', undefined, 'apt-get install bubblewrap'],
  ['blocked', BLOCKED, 'AppArmor'],
])('starts where bubblewrap is %s, and gives the remedy', async (_, script, remedy) => {
  const bin = mkdtempSync(join(tmpdir(), 'mcp-box-bin-'));
  symlinkSync(process.execPath, join(bin, 'node'));
  if (script) writeFileSync(join(bin, 'bwrap'), script, { mode: 0o755 });
  const box = await startBox({ env: { PATH: bin } });
  try {
    const { result, error } = await box.add('one', '@mcp.tool\ndef one(): return 1\n');
    expect(result).not.toBe(0);
    expect(error).toContain(remedy);
    expect(box.output()).toContain(remedy);
  } finally {
    await box.stop();
    rmSync(bin, { recursive: true });
  }
});
