import { IsOptional, IsString, MaxLength } from 'class-validator';
import { z } from 'zod';
import { PageQuery } from '../http/page.dto';
import { person } from '../storage/calls/stored-calls.repository';

export class RunningQuery extends PageQuery {
  /** Part of the name of a call's tool, upload or caller. */
  @IsOptional()
  @MaxLength(400)
  @IsString()
  readonly q?: string;
}

const runningCall = z.object({
  id: z.string(),
  tool: z.string(),
  upload: z.string().optional(),
  caller: person.describe('Whoever made the outermost call'),
  inside: z
    .string()
    .optional()
    .describe("The outermost call's tool, where a runbook made this one"),
  started_at: z.string(),
  state: z.enum(['queued', 'awaiting_approval', 'awaiting_input', 'running', 'cancelling']),
  background: z.boolean().describe('Its request has been answered with its id or a task'),
  here: z
    .boolean()
    .describe('If false, it is read from the store, where a queued call counts as running'),
  approval: z.boolean().describe('Whether it is listed under /approvals'),
  progress: z
    .object({ progress: z.number(), total: z.number().optional(), message: z.string().optional() })
    .optional(),
  arguments: z.unknown().optional().describe('As in the call log. Only for a call on this replica'),
});

const workerGroup = z.object({
  upload: z.string(),
  caller: person.optional().describe('Absent where all callers share the workers'),
  busy: z.int(),
  idle: z.int(),
  starting: z.int(),
  waiting: z.int().describe('Calls'),
  bytes: z.int().nullable(),
});

export const runningSchema = z.object({
  replica: z.string().describe('The host and process that answered'),
  items: z
    .array(runningCall)
    .describe("This replica's calls, and the stored calls of all others. Oldest first"),
  total: z.int().optional(),
  next_cursor: z.string().nullable(),
  store_problem: z.string().optional().describe("Why other replicas' calls are missing"),
  queue: z
    .object({
      calls: z.int(),
      max_calls: z.int(),
      longest_wait_ms: z.int(),
      bytes: z.int().describe('The total size of queued and running requests'),
      max_bytes: z.int(),
    })
    .describe('On this replica only'),
  workers: z
    .object({
      count: z.int(),
      idle: z.int(),
      bytes: z.int().nullable().describe('Null if the sandbox cannot measure memory'),
      max_bytes: z.int(),
      groups: z.array(workerGroup).describe('By upload and caller, the largest first'),
    })
    .describe('On this replica only'),
});

export type RunningCall = z.output<typeof runningCall>;
export type Running = z.output<typeof runningSchema>;
