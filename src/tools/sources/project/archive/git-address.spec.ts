import { formatGitAddress, parseGitAddress } from './git-address';

it.each([
  ['https://me:secret@host/r.git#feature/x', 'git+https://host/r.git@feature/x'],
  ['git+https://token@host/r@v1#subdirectory=a/b/', 'git+https://host/r@v1#subdirectory=a/b'],
  [
    'git+ssh://git:secret@host:22/r.git#v1&subdirectory=a',
    'git+ssh://git@host:22/r.git@v1#subdirectory=a',
  ],
  ['git@host:team/r.git@v1', 'git@host:team/r.git@v1'],
])('shows %s without its login', (address, shown) => {
  expect(formatGitAddress(parseGitAddress(address))).toBe(shown);
});

it.each([
  'https://host/r.git#--upload-pack',
  'git+ext::command',
  'https://host/r.git@a#b',
  'https://host/r.git#subdirectory=../a',
])('refuses %s', (address) => expect(() => parseGitAddress(address)).toThrow(/not valid|outside/));
