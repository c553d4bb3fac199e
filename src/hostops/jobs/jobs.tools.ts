import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { hints, HostArgument, Toolset } from '../../catalogue/tool.decorators';
import { alias, command, cwd, sudo, tty } from '../parameters';
import { jobResult, jobSchema, killSchema, readingSchema } from './job-results';
import { getJobInput, jobId, JobsService } from './jobs.service';

const detach = z
  .boolean()
  .default(false)
  .describe('Keep running if the connection drops or this server restarts. Not with tty');

const startInput = z.object({ host: alias, command, cwd, sudo, tty, detach });

const killInput = z.object({ job_id: jobId });

const listJobsResult = z.object({ result: z.array(jobSchema) });

@McpController()
@Toolset('hostops')
export class JobsTools {
  constructor(private readonly jobs: JobsService) {}

  @Tool({
    name: 'start',
    title: 'Start a job',
    description:
      'Start a long command on an SSH host in the background, with no stdin and no time ' +
      'limit. Follow it with get_job; end it with kill.',
    annotations: hints('destructive', 'openWorld'),
    parameters: startInput,
    outputSchema: jobSchema,
  })
  @ToolScopes(['hosts:run'])
  @HostArgument('host')
  async start(
    @Payload() { detach, ...request }: z.output<typeof startInput>,
    @Ctx() { caller }: CallContext,
  ): Promise<z.output<typeof jobSchema>> {
    return jobResult(await this.jobs.start(caller, request, detach));
  }

  @Tool({
    name: 'get_job',
    title: 'Read a job',
    description:
      "A job's status and the next piece of its unread output. Call again while `more` is " +
      'true. Of very long output, only the start and the end are kept.',
    annotations: hints(),
    parameters: getJobInput,
    outputSchema: readingSchema,
  })
  @ToolScopes(['hosts:run'])
  getJob(
    @Payload() args: z.output<typeof getJobInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof readingSchema>> {
    return this.jobs.get(args, context);
  }

  @Tool({
    name: 'kill',
    title: 'Kill a job',
    description:
      "End a job's processes on its host, even under sudo. False if the job is unknown " +
      'or had finished. Its output stays readable.',
    annotations: hints('destructive', 'idempotent', 'openWorld'),
    parameters: killInput,
    outputSchema: killSchema,
  })
  @ToolScopes(['hosts:run'])
  kill(
    @Payload() { job_id }: z.output<typeof killInput>,
    @Ctx() context: CallContext,
  ): Promise<z.output<typeof killSchema>> {
    return this.jobs.kill(job_id, context);
  }

  @Tool({
    name: 'list_jobs',
    title: 'List jobs',
    description: 'Your running and recently finished jobs, oldest first, without output.',
    annotations: hints('readOnly', 'idempotent'),
    outputSchema: listJobsResult,
  })
  @ToolScopes(['hosts:run'])
  async listJobs(@Ctx() context: CallContext): Promise<z.output<typeof listJobsResult>> {
    const jobs = await this.jobs.list(context.caller.id, context.mayUseHost);
    return { result: jobs.map(jobResult) };
  }
}
