import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type BuiltinTool, builtinTool } from '../../gateway/builtin-tool';
import { alias, command, cwd, sudo, tty } from '../parameters';
import { jobSchema, killSchema, readingSchema } from './job-results';
import { JobsService } from './jobs.service';

const jobId = z.string().min(1).describe('The id that start returned');

const detach = z
  .boolean()
  .default(false)
  .describe('Keep running if the connection drops or this server restarts. Not with tty');

const offset = z
  .int()
  .optional()
  .describe('Read from this byte instead of the unread part; negative counts from the end');

@Injectable()
export class JobsTools {
  readonly tools: readonly BuiltinTool[];

  constructor(jobs: JobsService) {
    this.tools = [
      builtinTool({
        name: 'start',
        title: 'Start a job',
        description:
          'Start a long command on an SSH host in the background, with no stdin and no time ' +
          'limit. Follow it with get_job; end it with kill.',
        scope: 'hosts:run',
        hints: ['destructive', 'openWorld'],
        input: z.object({ host: alias, command, cwd, sudo, tty, detach }),
        output: jobSchema,
        run: (args, context) => jobs.start(args, context),
      }),
      builtinTool({
        name: 'get_job',
        title: 'Read a job',
        description:
          "A job's status and the next piece of its unread output. Call again while `more` is " +
          'true. Of very long output, only the start and the end are kept.',
        scope: 'hosts:run',
        hints: [],
        input: z.object({
          job_id: jobId,
          wait: z.number().min(0).default(0).describe('Seconds to wait for the job to end'),
          stdout_offset: offset,
          stderr_offset: offset,
        }),
        output: readingSchema,
        run: (args, context) => jobs.get(args, context),
      }),
      builtinTool({
        name: 'kill',
        title: 'Kill a job',
        description:
          "End a job's processes on its host, those under sudo too. False if the job is unknown " +
          'or had finished. Its output stays readable.',
        scope: 'hosts:run',
        hints: ['destructive', 'idempotent', 'openWorld'],
        input: z.object({ job_id: jobId }),
        output: killSchema,
        run: ({ job_id }, context) => jobs.kill(job_id, context),
      }),
      builtinTool({
        name: 'list_jobs',
        title: 'List jobs',
        description: 'Your running and recently finished jobs, oldest first, without output.',
        scope: 'hosts:run',
        hints: ['readOnly', 'idempotent'],
        input: z.object({}),
        output: z.object({ result: z.array(jobSchema) }),
        run: (_, context) => jobs.list(context),
      }),
    ];
  }
}
