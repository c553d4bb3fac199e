import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { InputRequest } from '../../common/client-link';
import { isObject } from '../../common/is-object';
import type { RecordRepository } from '../records/record.repository';
import { Store } from '../store';
import type { Transaction } from '../transaction';

/** `approved` lasts only until its server has checked the call again. */
export const OPEN_STATUSES = ['pending', 'approved', 'running'] as const;
/** Only `completed` has a result, which may be an error. `interrupted`: its server ended while it ran. */
export const FINAL_STATUSES = [
  'completed',
  'denied',
  'expired',
  'void',
  'cancelled',
  'interrupted',
] as const;
export const CALL_STATUSES = [...OPEN_STATUSES, ...FINAL_STATUSES] as const;

export const person = z.object({ id: z.string(), name: z.string().optional() });

export const resolvedHost = z.object({
  alias: z.string(),
  address: z
    .string()
    .optional()
    .describe('Its address in the SSH config. Absent if it is not an alias'),
});

const approval = z.object({
  rules: z.array(z.string()),
  hosts: z.array(resolvedHost),
  upload: z.string().optional(),
  version: z.int().optional(),
  /** Changes with the upload's code, packages or policy. */
  digest: z.string().optional(),
  /** The arguments as the call log has them: masked, and cut short. */
  logged_arguments: z.unknown(),
  expires_at: z.string(),
  decided_by: person.optional(),
  decided_at: z.string().optional(),
  reason: z.string().optional(),
  announced: z.boolean().optional(),
});

const json = z.custom<Record<string, unknown>>(isObject);

const storedCall = z.object({
  id: z.string(),
  /** Counts its changes. */
  revision: z.int(),
  status: z.enum(CALL_STATUSES),
  tool: z.string(),
  /** Whoever made the outermost call. */
  owner: person.extend({ roles: z.array(z.string()).optional() }),
  /** The `Caller`, so that another server can take the call over. */
  caller: z.custom<object>(isObject),
  /** The outermost call, where this one is a runbook's. */
  inside: z.object({ id: z.string(), tool: z.string() }).optional(),
  /** Its span, so that a server which takes it over continues its trace. */
  trace: z.record(z.string(), z.string()).optional(),
  /** The process that holds it. */
  server: z.string().optional(),
  created_at: z.string(),
  updated_at: z.string(),
  approval: approval.optional(),
  progress: z
    .object({ progress: z.number(), total: z.number().optional(), message: z.string().optional() })
    .optional(),
  /** It runs, but one of its own calls waits for approval. */
  waiting: z.boolean().optional(),
  /**
   * Present if the client tracks the call as a task. It holds the client's input capabilities, if
   * any.
   */
  task: z.object({ capabilities: json.optional() }).optional(),
  /** How many of its questions have no answer. */
  questions: z.int().optional(),
  cancel_requested: z.boolean().optional(),
  /** The admin who cancelled it, if one did. */
  cancelled_by: person.optional(),
  /** Why it is void. */
  problem: z.string().optional(),
  /** The start of its error, where it completed with one. */
  failure: z.string().optional(),
  /** Absent where no result is kept. */
  result_bytes: z.int().optional(),
});

export type StoredCall = z.output<typeof storedCall>;
export type CallStatus = StoredCall['status'];
export type ResolvedHost = z.output<typeof resolvedHost>;

/** `shown` is absent where nothing had to be masked. */
const storedArguments = z.object({ exact: json, shown: json.optional() });
const storedResult = z.object({
  result: json.optional(),
  error: z
    .object({ code: z.number(), message: z.string(), data: z.unknown().optional() })
    .optional(),
});

/** By a key that the call never uses again. `reply` is the client's. */
const storedQuestions = z.record(
  z.string(),
  z.object({ request: z.custom<InputRequest>(isObject), reply: storedResult.optional() }),
);

export type StoredQuestions = z.output<typeof storedQuestions>;
export type StoredArguments = z.output<typeof storedArguments>;
export type StoredResult = z.output<typeof storedResult>;

export function isOpen({ status }: StoredCall): boolean {
  return OPEN_STATUSES.some((each) => each === status);
}

export function isUnstarted({ status }: StoredCall): boolean {
  return status === 'pending' || status === 'approved';
}

/** Calls that outlive their requests. Open ones are stored separately, since servers poll for them. */
@Injectable()
export class StoredCallsRepository {
  /** A call's arguments are kept only until it starts. */
  readonly arguments: RecordRepository<StoredArguments>;
  readonly results: RecordRepository<StoredResult>;
  /** Kept only until the call has read the answers, or ends. */
  readonly questions: RecordRepository<StoredQuestions>;
  /** Each server's heartbeat: a number that keeps changing while the server holds any call. */
  readonly heartbeats: RecordRepository<number>;
  readonly open: RecordRepository<StoredCall>;
  readonly finished: RecordRepository<StoredCall>;

  constructor(store: Store) {
    this.open = store.records('open-calls', storedCall);
    this.finished = store.records('finished-calls', storedCall);
    this.arguments = store.records('call-arguments', storedArguments);
    this.results = store.records('call-results', storedResult);
    this.questions = store.records('call-questions', storedQuestions);
    this.heartbeats = store.records('heartbeats', z.number());
  }

  /**
   * A finished record takes priority, since the file store may crash before it deletes the open
   * one.
   */
  async find(id: string, tx?: Transaction): Promise<StoredCall | undefined> {
    const open = await this.open.find(id, tx);
    return (await this.finished.find(id, tx)) ?? open;
  }

  /** Newest first. */
  async list(): Promise<StoredCall[]> {
    const all = new Map([...(await this.open.all()), ...(await this.finished.all())]);
    return [...all.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
  }

  save(call: StoredCall, tx: Transaction): void {
    if (isOpen(call)) return this.open.save(call.id, call, tx);
    this.finished.save(call.id, call, tx);
    this.open.delete(call.id, tx);
  }

  delete(id: string, tx: Transaction): void {
    for (const records of [this.arguments, this.results, this.questions, this.open, this.finished])
      records.delete(id, tx);
  }
}
