import { planMounts } from './mounts';

const bind = (path, source = path) => ({ kind: 'bind' as const, path, source });
const hide = (path) => ({ kind: 'hide', path });

it.each([
  ['drops what an outer mount shows', [bind('/a/b'), bind('/a')], [], [bind('/a')]],
  [
    'needs no cover for what is not shown',
    [bind('/usr/lib')],
    ['/usr/lib-box', '/usr'],
    [bind('/usr/lib')],
  ],
  [
    'covers a checkout and its home once',
    [bind('/usr/lib')],
    ['/usr/lib/box/data', '/usr/lib/box', '/usr/lib/box'],
    [bind('/usr/lib'), hide('/usr/lib/box')],
  ],
  [
    'shows an interpreter inside a covered directory',
    [bind('/usr/lib'), bind('/usr/lib/box/python')],
    ['/usr/lib/box'],
    [bind('/usr/lib'), hide('/usr/lib/box'), bind('/usr/lib/box/python')],
  ],
  [
    'covers a directory under the name by which it is shown',
    [bind('/usr/share', '/mnt/share')],
    ['/mnt/share/box'],
    [bind('/usr/share', '/mnt/share'), hide('/usr/share/box')],
  ],
])('%s', (_, visible, secret, plan) => expect(planMounts(visible, secret)).toEqual(plan));
