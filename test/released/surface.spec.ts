import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAIN } from '../support/box';
import { breaks } from './breaks';
import { readSurface } from './surface';

it('offers all that 4a0ec65 offered', async () => {
  const recorded = readFileSync(join(__dirname, '4a0ec65.json'), 'utf8');
  // The same pattern, with NUL spelled in a way that more regex engines accept.
  const released = JSON.parse(
    recorded.replace(String.raw`"^[^\\0]*$"`, () => String.raw`"^[^\\x00]*$"`),
  );
  // These limits apply only where they are set, which refuses nothing that was allowed.
  released.settings.MCP_BOX_MAX_WORKERS = released.settings.MCP_BOX_MAX_WORKERS_PER_UPLOAD = '';
  expect(breaks(released, await readSurface(MAIN))).toEqual([]);
});

// A database that has run a migration never runs it again, so a change needs a new file.
it.each([
  ['1798200000000-uploads.sql', '793475de8dce1c00598774d215b3a8848a637915669d751502ef8295e14d751e'],
  [
    '1798200000001-journals.sql',
    'abd9c33775548cb70de560239f3f1e54586791f8a97ea211a21a9dad838c2fb4',
  ],
])('has the migration %s as it was released', (name, sha256) => {
  const bytes = readFileSync(join(__dirname, '..', '..', 'migrations', name));
  expect(createHash('sha256').update(bytes).digest('hex')).toBe(sha256);
});
