import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ENFORCEMENT } from './enforcement';

const COLUMNS = ['bwrap', 'e2b-cloud', 'e2b-self-hosted', 'local'];

it('has the same table as the docs', () => {
  const page = readFileSync(join(__dirname, '../../../docs/sandbox.md'), 'utf8');
  const rows = [...page.matchAll(/^\| (.+?) +\|((?: (?:yes|no) +\|){4})$/gm)].map(
    ([, guarantee, cells]) => ({
      guarantee,
      by: COLUMNS.filter((_, column) => cells!.split('|')[column]!.trim() === 'yes'),
    }),
  );
  expect(rows).toEqual(ENFORCEMENT);
});
