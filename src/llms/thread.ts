import { constants, getPriority, setPriority } from 'node:os';
import { parentPort, Worker } from 'node:worker_threads';
import { ToolFailure } from '../common/tool-error';

const HEAP_MB = 512;
/** Far longer than the largest document takes, so that only a hostile one is cut off. */
const ANSWER_WITHIN_MS = 120_000;

/** Works on a stranger's text where neither its time nor its memory can hurt the server. */
export class Thread<Request, Answer> {
  failure?: ToolFailure;
  private readonly worker: Worker;
  private readonly waiting: { resolve(answer: Answer): void; reject(error: Error): void }[] = [];
  private closing = false;

  constructor(file: string, workerData?: unknown) {
    const resourceLimits = { maxOldGenerationSizeMb: HEAP_MB, maxYoungGenerationSizeMb: 8 };
    this.worker = new Worker(file, { workerData, resourceLimits });
    this.worker.on('message', (answer: Answer) => {
      this.waiting.shift()?.resolve(answer);
      if (this.closing) this.close();
    });
    this.worker.on('error', (error) => this.fail(error.message));
    this.worker.unref();
  }

  ask(request: Request): Promise<Answer> {
    if (this.failure) return Promise.reject(this.failure);
    const timer = setTimeout(() => this.fail('it took too long'), ANSWER_WITHIN_MS);
    this.worker.postMessage(request);
    return new Promise<Answer>((resolve, reject) => this.waiting.push({ resolve, reject })).finally(
      () => clearTimeout(timer),
    );
  }

  /** What has been asked is answered first. */
  close(): void {
    this.closing = true;
    if (this.waiting.length === 0) void this.worker.terminate();
  }

  private fail(reason: string): void {
    this.failure = new ToolFailure(`The document could not be processed: ${reason}.`);
    for (const request of this.waiting.splice(0)) request.reject(this.failure);
    this.close();
  }
}

/** One answer, from a thread that then ends. */
export function askOnce<Answer>(file: string, request: unknown): Promise<Answer> {
  const thread = new Thread<unknown, Answer>(file);
  return thread.ask(request).finally(() => thread.close());
}

/** The thread's side. */
export function answerRequests<Request, Answer>(answer: (request: Request) => Answer): void {
  // Calls go first where cores are few. Only on Linux does a thread have a priority of its own.
  const { PRIORITY_BELOW_NORMAL } = constants.priority;
  if (process.platform === 'linux') setPriority(Math.max(getPriority(), PRIORITY_BELOW_NORMAL));
  parentPort?.on('message', (request: Request) => parentPort?.postMessage(answer(request)));
}
