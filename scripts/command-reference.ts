import type { Command } from 'commander';
import type { BoxCommand } from '../src/cli/box-command';
import { escaped, TermLists } from './term-list';

const COMMON = ['--url', '--json', '--help'];

/** The text of `docs/reference/commands.md`, before Prettier formats it. */
export function commandReference(program: Command): string {
  const lists = new TermLists();
  return [
    '<!-- Generated from src/cli by `npm run docs`. -->',
    '# Command reference',
    'Each command follows `mcp-box`. All but `serve`, `stdio`, `export` and `import` also take ' +
      '`--url` and `--json`, which [The command line](cli.md) explains.',
    ...program.commands.flatMap((command) => sections(command, command.name(), lists)),
  ].join('\n\n');
}

function sections(command: Command, name: string, lists: TermLists): string[] {
  if (command.commands.length > 0)
    return command.commands.flatMap((inner) => sections(inner, `${name} ${inner.name()}`, lists));
  const help = command.createHelp();
  const terms = [
    ...command.registeredArguments.map((argument) => ({
      name: argument.name(),
      text: `\`${argument.name()}\`: ${escaped(help.argumentDescription(argument))}`,
    })),
    ...command.options
      .filter(({ long = '' }) => !COMMON.includes(long))
      .map((option) => ({
        name: option.long ?? option.flags,
        text: `\`${option.flags}\`: ${escaped(help.optionDescription(option))}`,
      })),
  ];
  return [
    `## \`${name}${command.usage().replace('[options]', '')}\``,
    `${command.description().replace(/^./, (letter) => letter.toUpperCase())}.`,
    lists.list(name, terms),
    ['```sh', ...(command as BoxCommand).exampleLines, '```'].join('\n'),
  ];
}
