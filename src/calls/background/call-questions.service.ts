import { setTimeout as sleep } from 'node:timers/promises';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { InvalidError } from '../../common/refusals';
import { CANCELLED } from '../../common/tool-error';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import {
  isOpen,
  type StoredCall,
  StoredCallsRepository,
  type StoredQuestions,
  type StoredResult,
} from '../../storage/calls/stored-calls.repository';
import { type CallClient, NOBODY_LISTENS } from '../call';
import {
  type Answers,
  describeMissing,
  type InputRequests,
  isAnswerTo,
  missingCapabilities,
} from '../input-requests';
import { CallRecords } from './call-records.service';

const MAX_OPEN = 32;
/** The retry interval while the store is unavailable. */
const RETRY_MS = 250;

/** A task's questions and their answers go through the store, so that any server can relay them. */
@Injectable()
export class CallQuestions {
  constructor(
    private readonly calls: StoredCallsRepository,
    private readonly records: CallRecords,
    private readonly settings: Settings,
  ) {}

  /** The client of a detached call. It can be asked questions only if the call is a task. */
  clientOf({ id, task }: StoredCall): CallClient {
    const clientCapabilities = task?.capabilities;
    if (!clientCapabilities) return NOBODY_LISTENS;
    // A call runs on one server only, so this never gives a key twice.
    let asked = 0;
    const ask = async (requests: InputRequests): Promise<Answers> => {
      const missing = missingCapabilities(requests, clientCapabilities);
      if (missing)
        throw new ProtocolError(ProtocolErrorCode.MethodNotFound, describeMissing(missing));
      const keyed = Object.entries(requests).map(([name, request]) => ({
        name,
        key: `input-${++asked}`,
        request,
      }));
      const answered = await this.ask(
        id,
        Object.fromEntries(keyed.map(({ key, request }) => [key, { request }])),
      );
      return Object.fromEntries(
        keyed.map(({ name, key }) => [name, answered[key]?.reply?.result ?? {}]),
      );
    };
    return { ...NOBODY_LISTENS, clientCapabilities, ask };
  }

  async unanswered(call: StoredCall): Promise<InputRequests> {
    const questions = (call.questions && (await this.calls.questions.find(call.id))) || {};
    const open = Object.entries(questions).filter(([, { reply }]) => !reply);
    return Object.fromEntries(open.map(([key, { request }]) => [key, request]));
  }

  /** Ignores replies to unknown or already answered questions. The caller must check who is replying. */
  async reply(id: string, replies: Readonly<Record<string, StoredResult>>): Promise<void> {
    await this.change(id, (questions) => {
      const taken = Object.entries(questions).flatMap(([key, { request, reply: earlier }]) => {
        const reply = replies[key];
        if (earlier || !reply) return [];
        if (reply.error || isAnswerTo(request, reply.result)) return [[key, { request, reply }]];
        const problem = `The answer to "${key}" is not a result of ${request.method}.`;
        throw new InvalidError(problem);
      });
      if (taken.length === 0) return undefined;
      return this.withinLimits({ ...questions, ...(Object.fromEntries(taken) as StoredQuestions) });
    });
  }

  /** Resolves to the call's questions once all of `asked` have answers. Rejects if the client refuses one. */
  private async ask(id: string, asked: StoredQuestions): Promise<StoredQuestions> {
    const { limits } = this.settings;
    const keys = Object.keys(asked);
    await this.change(id, (questions) => this.withinLimits({ ...questions, ...asked }));
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), limits.inputSeconds * 1000);
    try {
      for (let seen = -1; ;) {
        const call = await this.records.until(id, timeout.signal, (each) => each.revision > seen);
        if (timeout.signal.aborted) {
          const message = `The client did not answer in time (${quoteLimit(limits, 'inputSeconds')}).`;
          throw new ProtocolError(ProtocolErrorCode.InternalError, message);
        }
        if (!call || !isOpen(call)) throw new Error(CANCELLED);
        const questions = await this.calls.questions.find(id).catch(() => null);
        if (questions === null) {
          await sleep(RETRY_MS);
          continue;
        }
        seen = call.revision;
        const replies = keys.map((key) => questions?.[key]?.reply);
        const { error } = replies.find((reply) => reply?.error) ?? {};
        if (error) throw new ProtocolError(error.code, error.message);
        if (replies.every(Boolean)) return questions ?? {};
      }
    } finally {
      clearTimeout(timer);
      // If this cleanup fails, the questions are removed when the call ends.
      await this.change(id, (questions) =>
        Object.fromEntries(Object.entries(questions).filter(([key]) => !keys.includes(key))),
      ).catch(() => undefined);
    }
  }

  private async change(
    id: string,
    change: (questions: StoredQuestions) => StoredQuestions | undefined,
  ): Promise<void> {
    await this.records.update(id, async (call, tx) => {
      const questions = isOpen(call) && change((await this.calls.questions.find(id, tx)) ?? {});
      if (!questions) return undefined;
      this.calls.questions.save(id, questions, tx);
      return { questions: Object.values(questions).filter(({ reply }) => !reply).length };
    });
  }

  private withinLimits(questions: StoredQuestions): StoredQuestions {
    const { limits } = this.settings;
    if (Object.keys(questions).length > MAX_OPEN) {
      const problem = `A task may have at most ${MAX_OPEN} questions open.`;
      throw new InvalidError(problem);
    }
    if (Buffer.byteLength(JSON.stringify(questions)) <= limits.resultBytes) return questions;
    const problem = `A task's open questions and their answers are too large (${quoteLimit(limits, 'resultBytes')}).`;
    throw new InvalidError(problem);
  }
}
