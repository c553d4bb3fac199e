import { Command, Option } from 'commander';
import { Api } from './client/api';
import { Output, tolerateClosedPipes } from './terminal/output';

export interface Context {
  readonly api: Api;
  readonly output: Output;
}

export class BoxCommand extends Command {
  /** Shown in `--help` and in the command reference. */
  exampleLines: readonly string[] = [];

  override createCommand(name?: string): BoxCommand {
    return new BoxCommand(name);
  }

  examples(...lines: string[]): this {
    this.exampleLines = lines;
    return this.addHelpText('after', ['\nExamples:', ...lines].join('\n  '));
  }

  /** Makes it a client of the REST API. `run` gets its arguments, and then its options. */
  clientAction<Given extends unknown[]>(
    run: (context: Context, ...given: Given) => Promise<void>,
  ): this {
    const urlOption = new Option(
      '--url <url>',
      "the URL of the server's admin port; set MCP_BOX_KEY to a key for it",
    );
    return this.addOption(urlOption.env('MCP_BOX_URL'))
      .option('--json', 'print JSON, for scripts')
      .action((...given: unknown[]) => {
        const { url, json = false } = this.opts<{ url?: string; json?: boolean }>();
        const isUnset = url === '' && this.getOptionValueSource('url') === 'env';
        tolerateClosedPipes();
        const context = { api: new Api(isUnset ? undefined : url), output: new Output(json) };
        return run(context, ...(given as Given));
      });
  }
}
