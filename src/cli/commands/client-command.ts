import { type Command, Option } from 'commander';
import { Api } from '../client/api';
import { Output, tolerateClosedPipes } from '../terminal/output';

export interface Context {
  readonly api: Api;
  readonly output: Output;
}

/** Of each command, for its help and for the manual. */
export const EXAMPLES = new Map<Command, readonly string[]>();

export function withExamples(command: Command, examples: readonly string[]): Command {
  EXAMPLES.set(command, examples);
  return command.addHelpText(
    'after',
    `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`,
  );
}

/** Makes `command` a client of the REST API. `run` gets its arguments, and then its options. */
export function asClient<Given extends unknown[]>(
  command: Command,
  examples: readonly string[],
  run: (context: Context, ...given: Given) => Promise<void>,
): void {
  withExamples(command, examples)
    .addOption(
      new Option('--url <url>', "the server's admin port; its key is MCP_BOX_KEY").env(
        'MCP_BOX_URL',
      ),
    )
    .option('--json', 'print JSON, for scripts')
    .action((...given: unknown[]) => {
      const { url, json = false } = command.opts<{ url?: string; json?: boolean }>();
      const isUnset = url === '' && command.getOptionValueSource('url') === 'env';
      tolerateClosedPipes();
      return run(
        { api: new Api(isUnset ? undefined : url), output: new Output(json) },
        ...(given as Given),
      );
    });
}
