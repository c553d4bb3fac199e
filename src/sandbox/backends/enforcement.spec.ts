import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ENFORCEMENT } from './enforcement';

it('has the same table as the docs', () => {
  const page = readFileSync(join(__dirname, '../../../docs/sandbox.md'), 'utf8');
  const rows = [...page.matchAll(/^\| (.+?) +\| (yes|no) +\| (yes|no) +\|$/gm)].map(
    ([, guarantee, bwrap, local]) => ({
      guarantee,
      bwrap: bwrap === 'yes',
      local: local === 'yes',
    }),
  );
  expect(rows).toEqual(ENFORCEMENT);
});
