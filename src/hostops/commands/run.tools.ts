import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type BuiltinTool, builtinTool } from '../../gateway/builtin-tool';
import { alias, command, commandText, cwd, sudo, tty } from '../parameters';
import { runManyResult, runResult, RunService } from './run.service';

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

@Injectable()
export class RunTools {
  constructor(private readonly runs: RunService) {}

  readonly tools: BuiltinTool[] = [
    builtinTool({
      name: 'run',
      title: 'Run a command',
      description:
        'Run a shell command on an SSH host and wait for it. A non-zero exit is a normal result. ' +
        'Long output keeps its start and end. A time-out ends the remote processes; for long work use start.',
      scope: 'hosts:run',
      hints: ['destructive', 'openWorld'],
      unlogged: ['stdin'],
      input: z.object({ host: alias, ...runParameters }),
      output: runResult,
      run: ({ host, ...run }, context) => this.runs.run(host, run, context),
    }),
    builtinTool({
      name: 'run_many',
      title: 'Run a command on many hosts',
      description:
        'Run one shell command on several SSH hosts in parallel. Hosts with the same outcome are grouped, ' +
        'and one that fails does not stop the others.',
      scope: 'hosts:run',
      hints: ['destructive', 'openWorld'],
      unlogged: ['stdin'],
      input: z.object({
        hosts: z
          .preprocess(
            (value) => (typeof value === 'string' ? [value] : value),
            z.array(commandText).min(1),
          )
          .describe('Aliases or globs, such as ["web-*", "!web-3"]'),
        ...runParameters,
        parallel: z.int().min(1).max(64).default(16).describe('Hosts at once; 1 goes in order'),
      }),
      output: runManyResult,
      run: ({ hosts, parallel, ...run }, context) =>
        this.runs.runMany(hosts, parallel, run, context),
    }),
  ];
}
