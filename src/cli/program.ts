import { VERSION } from '../common/version';
import { BoxCommand } from './box-command';
import { registerAdd } from './commands/add.command';
import { registerApply } from './commands/apply.command';
import { registerApprovals } from './commands/approvals.commands';
import { registerBrowsing } from './commands/browse.commands';
import { registerCall } from './commands/call.command';
import { registerConnecting } from './commands/connect.commands';
import { registerInit } from './commands/init.command';
import { registerKeys } from './commands/keys.commands';
import { registerLifecycle } from './commands/lifecycle.commands';
import { registerLogs } from './commands/logs.command';
import { registerPolicy } from './commands/policy.command';
import { registerRoles } from './commands/roles.commands';
import { registerSecrets } from './commands/secrets.commands';
import { registerServerCommands } from './commands/server.commands';
import { EXIT, exitCodeOf } from './errors';
import { plain } from './terminal/plain-text';

export const program = new BoxCommand('mcp-box')
  .description(
    'A self-hosted MCP server for your own tools, and for published and remote servers. With no command, it starts the server.',
  )
  .version(VERSION)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .showHelpAfterError('Add --help for the usage, with examples.')
  .configureOutput({ outputError: (text, write) => write(plain(text)) })
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage))
  .examples(
    'mcp-box serve',
    'mcp-box add weather.py',
    'mcp-box call forecast city=Oslo',
    'mcp-box connect claude',
    'MCP_BOX_KEY=box_… mcp-box ls --url https://box.example.com:47071',
  );

const GROUPS = {
  'Tools:': [
    registerInit,
    registerAdd,
    registerApply,
    registerBrowsing,
    registerCall,
    registerLifecycle,
    registerPolicy,
    registerLogs,
  ],
  'Access:': [registerConnecting, registerKeys, registerRoles, registerApprovals, registerSecrets],
  'Server:': [registerServerCommands],
};
for (const [heading, registrations] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const register of registrations) register(program);
}
program.helpCommand('help [command]', "print a command's options and examples");

/** Starts the server only if no command is given, so that a misspelt command is reported. */
export function withDefaultCommand(words: readonly string[]): readonly string[] {
  return words[0] === undefined || /^--(host|port)(=|$)/.test(words[0])
    ? ['serve', ...words]
    : words;
}

export async function run(words: readonly string[]): Promise<void> {
  try {
    await program.parseAsync(withDefaultCommand(words), { from: 'user' });
  } catch (error) {
    process.exitCode = exitCodeOf(error);
    process.stderr.write(`mcp-box: ${plain((error as Error).message)}\n`);
    // A failed start may leave handles open, so exit explicitly, once the output is flushed.
    process.stdout.write('', () => process.exit());
  }
}
