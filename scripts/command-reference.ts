import type { Command } from 'commander';
import type { BoxCommand } from '../src/cli/box-command';

const COMMON = ['--url', '--json', '--help'];

/** The text of `docs/reference/commands.md`, before Prettier aligns its tables. */
export function commandReference(program: Command): string {
  return [
    '<!-- Generated from src/cli by `npm run docs`. -->',
    '# Command reference',
    '[The command line](cli.md) explains how the commands find the server, and what they print. ' +
      'All but `serve`, `stdio`, `export` and `import` also take `--url` and `--json`.',
    ...program.commands.flatMap((command) => sections(command, program.name())),
  ].join('\n\n');
}

function sections(command: Command, parent: string): string[] {
  const name = `${parent} ${command.name()}`;
  if (command.commands.length > 0)
    return command.commands.flatMap((inner) => sections(inner, name));
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((argument) => [
      argument.name(),
      help.argumentDescription(argument),
    ]),
    ...command.options
      .filter(({ long = '' }) => !COMMON.includes(long))
      .map((option) => [option.flags, help.optionDescription(option)]),
  ].map(([term, meaning]) => `| \`${term}\` | ${meaning?.replace(/[*|]/g, '\\$&')} |`);
  return [
    `## \`${name}${command.usage().replace('[options]', '')}\``,
    `${command.description().replace(/^./, (letter) => letter.toUpperCase())}.`,
    rows.length > 0
      ? ['| Argument or option | Meaning |', '| --- | --- |', ...rows].join('\n')
      : '',
    ['```sh', ...(command as BoxCommand).exampleLines, '```'].join('\n'),
  ];
}
