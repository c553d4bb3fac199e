import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { SudoMode } from '../remote/remote-shell';
import { HostDirectory } from '../ssh/host-directory.service';
import { CommandOutput, HashedOutput, outputFields } from './command-output';
import { CommandService, type Outcome } from './command.service';
import { selectHosts } from './select-hosts';

/** However many different outputs share a reply, each shows this much. */
const LEAST_BYTES_PER_GROUP = 200;

const endingFields = {
  exit_code: z.int().nullable(),
  timed_out: z.boolean(),
  terminated: z
    .boolean()
    .nullable()
    .describe('After a time-out: whether the host confirmed the end'),
  notice: z.string().optional().describe('On a host with no full shell: what is unavailable'),
};

export const runResult = z.object({
  ...outputFields,
  ...endingFields,
  duration: z.number(),
  sudo_used: z.boolean(),
});

export const runManyResult = z.object({
  succeeded: z.int(),
  failed: z.int(),
  groups: z.array(
    z.object({ hosts: z.array(z.string()), ...outputFields, ...endingFields, error: z.string() }),
  ),
});

interface Run {
  readonly command: string;
  readonly cwd: string;
  readonly sudo: SudoMode;
  readonly tty: boolean;
  readonly timeout: number | null;
  readonly stdin: string | null;
}

type Ending = z.output<z.ZodObject<typeof endingFields>>;

function endingOf({ exitCode, timedOut, terminated, notice }: Outcome): Ending {
  return { exit_code: exitCode, timed_out: timedOut, terminated, ...(notice && { notice }) };
}

@Injectable()
export class RunService {
  constructor(
    private readonly commands: CommandService,
    private readonly directory: HostDirectory,
    private readonly settings: Settings,
  ) {}

  async run(host: string, run: Run, context: CallContext): Promise<z.output<typeof runResult>> {
    const output = new CommandOutput(this.settings.hostops.outputBytes);
    const outcome = await this.execute(host, run, output, context).catch((error: unknown) => {
      const { stdout, stderr } = output.fields();
      if (!(error instanceof ToolFailure) || !(stdout || stderr)) throw error;
      throw new ToolFailure(
        `${error.message}\nOutput so far: ${JSON.stringify({ stdout, stderr })}`,
      );
    });
    const { seconds, sudoUsed } = outcome;
    return { ...output.fields(), ...endingOf(outcome), duration: seconds, sudo_used: sudoUsed };
  }

  async runMany(
    patterns: readonly string[],
    parallel: number,
    run: Run,
    context: CallContext,
  ): Promise<z.output<typeof runManyResult>> {
    const aliases = this.directory.aliases();
    const hosts = selectHosts(
      patterns,
      context.mayUseHost ? aliases.filter(context.mayUseHost) : aliases,
    );
    const timeout = this.commands.timeLimit(run.timeout);
    const { outputBytes } = this.settings.hostops;

    let done = 0;
    const results = await pLimit(parallel).map(hosts, async (host) => {
      const output = new HashedOutput(outputBytes);
      const ending = await this.execute(host, { ...run, timeout }, output, context).then(
        (outcome) => ({ ...endingOf(outcome), error: '' }),
        (error: unknown) => {
          if (!(error instanceof ToolFailure)) throw error;
          return { exit_code: null, timed_out: false, terminated: null, error: error.message };
        },
      );
      context.reportProgress({ progress: ++done, total: hosts.length, message: host });
      return { host, output, ending };
    });

    const groups = new Map<string, (typeof results)[number] & { hosts: string[] }>();
    for (const result of results) {
      const key = result.output.digest() + JSON.stringify(result.ending);
      if (!groups.has(key)) groups.set(key, { ...result, hosts: [] });
      groups.get(key)?.hosts.push(result.host);
    }
    const share = Math.floor(outputBytes / groups.size);
    const limit = Math.min(outputBytes, Math.max(share, LEAST_BYTES_PER_GROUP));
    const succeeded = results.filter(({ ending }) => ending.exit_code === 0).length;
    return {
      succeeded,
      failed: hosts.length - succeeded,
      groups: [...groups.values()].map((group) => ({
        hosts: group.hosts,
        ...group.output.fields(limit),
        ...group.ending,
      })),
    };
  }

  private execute(
    host: string,
    { timeout, stdin, command, cwd, sudo, tty }: Run,
    output: CommandOutput,
    { signal }: CallContext,
  ): Promise<Outcome> {
    const input = stdin === null ? undefined : Buffer.from(stdin);
    return this.commands.run(
      { host, command, cwd, sudo, tty, stdin: input, onOutput: output.push.bind(output) },
      this.commands.timeLimit(timeout),
      signal,
    );
  }
}
