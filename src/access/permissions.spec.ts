import { hostsPermitted, permits } from './permissions';

it.each([
  [{ tools: ['report_*'] }, { name: 'report_daily' }, true],
  [{ tools: ['report_?'] }, { name: 'report_daily' }, false],
  [{ tools: ['a.b'] }, { name: 'axb' }, false],
  [{ tools: ['!run', '*'] }, { name: 'run' }, false],
  [{ tools: ['!run'] }, { name: 'other' }, false],
  [{ tools: ['*'] }, { name: 'x', author: 'admin' }, true],
  [{ tools: ['*'] }, { name: 'x', author: 'anonymous' }, false],
  [{ tools: ['*'], authors: ['key_1'] }, { name: 'x', author: 'key_1' }, true],
  [{ tools: ['*'], authors: ['key_1'] }, { name: 'x', author: 'key_12' }, false],
])('%j permits %j: %s', (permissions, named, expected) => {
  expect(permits([permissions], named)).toBe(expected);
});

it('does not mix the tools of one grant with the hosts of another', () => {
  const grants = [
    { tools: ['run'], hosts: ['web-*'] },
    { tools: ['read_file'], hosts: ['*'] },
    { tools: ['start'] },
  ];
  const usable = (name: string) => ['web-1', 'db'].filter(hostsPermitted(grants, { name }));
  expect([usable('run'), usable('read_file'), usable('start')]).toEqual([
    ['web-1'],
    ['web-1', 'db'],
    [],
  ]);
});
