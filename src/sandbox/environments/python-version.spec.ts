import { isSpecifier, pythonPin, satisfies, splitPython } from './python-version';

it.each([
  ['>=3.9', true],
  ['>= 3.12 , <4', true],
  ['>3.12', true],
  ['<=3.12', false],
  ['<3.12', false],
  ['==3.12', false],
  ['==3.12.*', true],
  ['!=3.12.*', false],
  ['~=3.10', true],
  ['~=3.10.0', false],
  ['>=3.13.0rc1', false],
])('3.12.1 against %j is %s', (specifier, expected) => {
  expect([isSpecifier(specifier), satisfies('3.12.1', specifier)]).toEqual([true, expected]);
});

it.each(['3.12', '^3.10', '>=3.x', '>=3 ; a', '>=3,,<4'])('%j is no specifier', (text) => {
  expect(isSpecifier(text)).toBe(false);
});

it.each([
  [undefined, true, []],
  ['>=3.10', true, []],
  ['>=3.10', false, ['python==3.12.1']],
  ['<3.13,>=3.10', true, ['python==3.12.1']],
  ['>=3.13', true, ['python==3.12.1']],
])('pins 3.12.1 for %j, as the default: %s', (specifier, isDefault, pins) => {
  expect(pythonPin(specifier, '3.12.1', isDefault)).toEqual(pins);
});

it('tells Python from packages of a like name', () => {
  expect(splitPython(['python-dateutil>=2', 'python>=3.12'])).toEqual({
    specifier: '>=3.12',
    packages: ['python-dateutil>=2'],
  });
});
