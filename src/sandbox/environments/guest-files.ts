import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PYTHON_PROJECT } from '../../common/python-project';

/** The guest's own modules and the `mcp_box` package, by their place in the guest's directory. */
const GUEST_SOURCES = {
  '.': join(__dirname, '..', 'guest'),
  mcp_box: join(PYTHON_PROJECT, 'mcp_box'),
};

export async function readGuestFiles(): Promise<{ name: string; text: string }[]> {
  const files = [];
  for (const [place, source] of Object.entries(GUEST_SOURCES)) {
    const names = (await readdir(source, { recursive: true })).sort();
    for (const name of names.filter((each) => each.endsWith('.py')))
      files.push({ name: join(place, name), text: await readFile(join(source, name), 'utf8') });
  }
  return files;
}
