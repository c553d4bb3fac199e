import { timeParser } from './option-parsers';
import { withDefaultCommand } from './program';

const now = () => Date.parse('2030-01-31T12:00:00Z');

test.each([
  [-1, '15m', '2030-01-31T11:45:00.000Z'],
  [1, '1d', '2030-02-01T12:00:00.000Z'],
  [1, '2030-06-01T12:00+02:00', '2030-06-01T10:00:00.000Z'],
  [1, '2030-06-01', new Date(2030, 5, 1).toISOString()],
] as const)('in direction %d, %s is %s', (direction, text, time) => {
  expect(timeParser(direction, now)(text)).toBe(time);
});

test.each(['30', 'soon', '2030-13-01', '2030-02-30'])('%s is not a time', (text) => {
  expect(() => timeParser(1, now)(text)).toThrow('Expected a duration');
});

test.each([
  [[], 'serve'],
  [['--port', '1'], 'serve'],
  [['--host=a'], 'serve'],
  [['--help'], '--help'],
  [['serv', '--port', '1'], 'serv'],
])('%j runs %s', (words, command) => {
  expect(withDefaultCommand(words)[0]).toBe(command);
});
