import { hostsLines, planForwards, proxyPortBeside } from './forwards';

it('forwards exact entries only, each once', () => {
  const forwards = planForwards([
    ...['db.lan:5432', 'DB.lan:5432', 'db.lan:80', 'cache:80', '[fd00::5]:80'],
    ...['localhost:3128', '127.0.0.1:3128', '*.example.com:443', 'example.com'],
  ]);
  expect(forwards.map(({ address, target }) => `${address} ${target.port}`)).toEqual([
    '127.77.0.1 5432',
    '127.77.0.1 80',
    '127.77.0.4 80',
    'fd00::5 80',
    '127.0.0.1 3128',
  ]);
  expect(hostsLines(forwards)).toBe('127.77.0.1 db.lan\n127.77.0.4 cache\n');
  expect(proxyPortBeside(forwards)).toBe(3129);
});

it.each([undefined, 'public', 'none'])('forwards nothing for %s', (network) => {
  expect(planForwards(network)).toEqual([]);
});
