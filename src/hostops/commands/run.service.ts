import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { ToolFailure } from '../../common/tool-error';
import { matchesWildcard } from '../../common/wildcard';
import { Settings } from '../../config/settings';
import { groupBy } from '../group-by';
import { alias, command, commandText, cwd, sudo, tty } from '../parameters';
import { HostDirectory } from '../ssh/host-directory.service';
import { CommandOutput, outputFields } from './command-output';
import { CommandService, type Outcome } from './command.service';

/** The minimum output shown for each group, however many groups share a reply. */
const MIN_BYTES_PER_GROUP = 200;

const runParameters = {
  command,
  cwd,
  timeout: z
    .number()
    .positive()
    .nullable()
    .default(null)
    .describe('Seconds; usually 60 by default'),
  sudo,
  stdin: z.string().nullable().default(null).describe("Text for the command's standard input"),
  tty,
};

export const runInput = z.object({ host: alias, ...runParameters });

export const runManyInput = z.object({
  hosts: z
    .preprocess(
      (value) => (typeof value === 'string' ? [value] : value),
      z.array(commandText).min(1),
    )
    .describe('Aliases or globs, such as ["web-*", "!web-3"]'),
  ...runParameters,
  parallel: z.int().min(1).max(64).default(16).describe('Hosts at once; 1 runs them in order'),
});

const exitFields = {
  exit_code: z.int().nullable(),
  timed_out: z.boolean(),
  terminated: z
    .boolean()
    .nullable()
    .describe('After a timeout: whether the host confirmed that the processes ended'),
  notice: z.string().optional().describe('On a host with no full shell: what is unavailable'),
};

export const runResult = z.object({
  ...outputFields,
  ...exitFields,
  duration: z.number(),
  sudo_used: z.boolean(),
});

export const runManyResult = z.object({
  succeeded: z.int(),
  failed: z.int(),
  groups: z.array(
    z.object({ hosts: z.array(z.string()), ...outputFields, ...exitFields, error: z.string() }),
  ),
});

type RunInput = z.output<typeof runInput>;
type RunManyInput = z.output<typeof runManyInput>;
type ExitStatus = z.output<z.ZodObject<typeof exitFields>>;

function exitStatusOf({ exitCode, timedOut, terminated, notice }: Outcome): ExitStatus {
  return { exit_code: exitCode, timed_out: timedOut, terminated, ...(notice && { notice }) };
}

@Injectable()
export class RunService {
  constructor(
    private readonly commands: CommandService,
    private readonly directory: HostDirectory,
    private readonly settings: Settings,
  ) {}

  async run(run: RunInput, context: CallContext): Promise<z.output<typeof runResult>> {
    const output = new CommandOutput(this.settings.hostops.outputBytes);
    const outcome = await this.execute(run, output, context).catch((error: unknown) => {
      const { stdout, stderr } = output.fields();
      if (!(error instanceof ToolFailure) || !(stdout || stderr)) throw error;
      const soFar = JSON.stringify({ stdout, stderr });
      throw new ToolFailure(`${error.message}\nOutput so far: ${soFar}`);
    });
    const { seconds, sudoUsed } = outcome;
    return { ...output.fields(), ...exitStatusOf(outcome), duration: seconds, sudo_used: sudoUsed };
  }

  async runMany(args: RunManyInput, context: CallContext): Promise<z.output<typeof runManyResult>> {
    const { hosts: patterns, parallel, ...run } = args;
    const aliases = this.directory.aliases().filter((alias) => context.mayUseHost?.(alias) ?? true);
    const hosts = selectHosts(patterns, aliases);
    const timeout = this.commands.timeLimit(run.timeout);
    const { outputBytes } = this.settings.hostops;

    let done = 0;
    const results = await pLimit(parallel).map(hosts, async (host) => {
      const output = new CommandOutput(outputBytes);
      const exit = await this.execute({ ...run, host, timeout }, output, context).then(
        (outcome) => ({ ...exitStatusOf(outcome), error: '' }),
        (error: unknown) => {
          if (!(error instanceof ToolFailure)) throw error;
          return { exit_code: null, timed_out: false, terminated: null, error: error.message };
        },
      );
      context.reportProgress({ progress: ++done, total: hosts.length, message: host });
      return { host, output, exit };
    });

    const groups = groupBy(results, ({ output, exit }) => output.digest() + JSON.stringify(exit));
    const share = Math.floor(outputBytes / groups.length);
    const limit = Math.min(outputBytes, Math.max(share, MIN_BYTES_PER_GROUP));
    const succeeded = results.filter(({ exit }) => exit.exit_code === 0).length;
    return {
      succeeded,
      failed: hosts.length - succeeded,
      groups: groups.map((group) => ({
        hosts: group.map(({ host }) => host),
        ...group[0].output.fields(limit),
        ...group[0].exit,
      })),
    };
  }

  private execute(run: RunInput, output: CommandOutput, { signal }: CallContext): Promise<Outcome> {
    const stdin = run.stdin === null ? undefined : Buffer.from(run.stdin);
    const command = { ...run, stdin, onOutput: output.push.bind(output) };
    return this.commands.run(command, this.commands.timeLimit(run.timeout), signal);
  }
}

/** The aliases that the patterns name, each once. A pattern that starts with `!` leaves some out. */
export function selectHosts(patterns: readonly string[], aliases: readonly string[]): string[] {
  const [chosen, excluded] = [new Set<string>(), new Set<string>()];
  for (const pattern of patterns) {
    const found = aliases.filter((alias) => matchesWildcard(pattern.replace(/^!/, ''), alias));
    // This applies to exclusions too: a misspelt one would run the command on the host to be
    // spared.
    if (found.length === 0) {
      const unknown = `No alias matches ${JSON.stringify(pattern)}`;
      throw new ToolFailure(`${unknown}, so nothing was run. list_hosts shows the aliases.`);
    }
    for (const alias of found) (pattern.startsWith('!') ? excluded : chosen).add(alias);
  }
  const hosts = [...chosen].filter((alias) => !excluded.has(alias));
  if (hosts.length === 0) throw new ToolFailure('The patterns leave no host to run on.');
  return hosts;
}
