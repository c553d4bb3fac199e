import { constants, getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import { parentPort, Worker } from 'node:worker_threads';
import pLimit, { type LimitFunction } from 'p-limit';
import { ToolFailure } from '../common/tool-error';

const HEAP_MB = 512;
/** Far longer than the largest document takes, so that only a hostile one is cut off. */
export const ANSWER_WITHIN_MS = 120_000;

/** A worker thread with time and memory limits, for work on untrusted text. */
export class Thread<Request, Answer> {
  failure?: ToolFailure;
  private readonly worker: Worker;
  private readonly waiting: { resolve(answer: Answer): void; reject(error: Error): void }[] = [];
  private closing = false;
  private deadline?: NodeJS.Timeout;

  /** `name` is the path of a `.thread.ts` file, from this folder and without that ending. */
  constructor(name: string) {
    const resourceLimits = { maxOldGenerationSizeMb: HEAP_MB, maxYoungGenerationSizeMb: 8 };
    this.worker = new Worker(join(__dirname, `${name}.thread.js`), { resourceLimits });
    this.worker.on('message', (answer: Answer) => {
      this.waiting.shift()?.resolve(answer);
      this.restartDeadline();
      if (this.closing) this.close();
    });
    this.worker.on('error', (error) => this.fail(error.message));
    this.worker.unref();
  }

  /** How many requests are not answered yet. */
  get load(): number {
    return this.waiting.length;
  }

  ask(request: Request): Promise<Answer> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise<Answer>((resolve, reject) => {
      this.worker.postMessage(request);
      if (this.waiting.push({ resolve, reject }) === 1) this.restartDeadline();
    });
  }

  /** Pending requests are answered first. */
  close(): void {
    this.closing = true;
    if (this.waiting.length === 0) void this.worker.terminate();
  }

  /** A request's timeout starts when it leaves the queue, so that a long queue causes no failure. */
  private restartDeadline(): void {
    clearTimeout(this.deadline);
    if (this.waiting.length === 0) return;
    this.deadline = setTimeout(() => this.fail('it took too long'), ANSWER_WITHIN_MS);
  }

  private fail(reason: string): void {
    clearTimeout(this.deadline);
    this.failure = new ToolFailure(`The document could not be processed: ${reason}.`);
    for (const request of this.waiting.splice(0)) request.reject(this.failure);
    this.close();
  }
}

/** One answer, from a thread that then ends. */
export function askInNewThread<Answer>(name: string, request: unknown): Promise<Answer> {
  const thread = new Thread<unknown, Answer>(name);
  return thread.ask(request).finally(() => thread.close());
}

const limits: Record<string, LimitFunction> = {};

/** The same, but two threads of one name run at a time. */
export function askOnce<Answer>(name: string, request: unknown): Promise<Answer> {
  return (limits[name] ??= pLimit(2))(() => askInNewThread<Answer>(name, request));
}

/** The thread's side. */
export function answerRequests<Request, Answer>(answer: (request: Request) => Answer): void {
  // Lower the priority so that calls go first. Only Linux has per-thread priorities.
  const { PRIORITY_BELOW_NORMAL } = constants.priority;
  if (process.platform === 'linux') setPriority(Math.max(getPriority(), PRIORITY_BELOW_NORMAL));
  parentPort?.on('message', (request: Request) => parentPort?.postMessage(answer(request)));
}
