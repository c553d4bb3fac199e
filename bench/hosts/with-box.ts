import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../../test/support/box';
import type { Hosts } from '../../test/support/ssh-hosts/hosts';

/** Runs `work` with a new Box that knows the test hosts and no others. */
export async function withBox<T>(
  hosts: Hosts,
  scratch: string,
  work: (box: Box) => Promise<T>,
): Promise<T> {
  const box = await startBox({ env: hosts.env, home: mkdtempSync(join(scratch, 'box-')) });
  // An interrupted benchmark exits without reaching `finally`.
  const kill = (): void => void box.kill();
  process.once('exit', kill);
  try {
    return await work(box);
  } finally {
    await box.stop();
    process.off('exit', kill);
  }
}
