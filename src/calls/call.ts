import type { CompleteRequestParams, Result } from '@modelcontextprotocol/server';
import type { Caller } from '../access/caller';
import type { CallContext } from '../catalogue/call-context';
import type { CatalogueEntry } from '../catalogue/catalogue-entry';
import type { ClientLink } from '../common/client-link';
import { CallOutput } from '../observability/activity/finished-call';
import { newEntryId } from '../storage/logs/entry-id';
import type { Reservation } from './reservation';

export interface ToolRequest {
  readonly method: 'tools/call';
  readonly params: { readonly name: string; readonly arguments: Record<string, unknown> };
}

export type CallRequest =
  | ToolRequest
  | { method: 'resources/read'; params: { uri: string } }
  | { method: 'prompts/get'; params: { name: string; arguments: Record<string, string> } }
  | { method: 'completion/complete'; params: Omit<CompleteRequestParams, '_meta'> };

/** The client's side of a call. One that came by HTTP has the reservation of its request's body. */
export interface CallClient extends ClientLink {
  readonly reservation?: Reservation;
}

/** `parked`: the request that began it has been answered, and it waits for its caller to come back. */
export type CallState = 'running' | 'parked' | 'ended';

/** What a request names in the catalogue. */
export interface CallTarget {
  readonly entry: CatalogueEntry;
  run(context: CallContext): Promise<Result>;
}

/** One tool call, resource read, prompt or completion, as it passes the call steps. */
export class Call {
  readonly id = newEntryId();
  readonly startedAt = performance.now();
  /** The calls that it has made, and that have not ended. */
  readonly children = new Set<Call>();
  readonly output = new CallOutput();
  state: CallState = 'running';
  /** What is run. It differs from `received` where that was for `call_tool`. */
  request: CallRequest;
  /** What the handler will get. A step may replace it. */
  context: CallContext;
  /** What its request takes of the queue. `LimitStep` sets it where the client had none. */
  reservation?: Reservation;
  /** Set by `AuthoriseStep`. */
  target?: CallTarget;
  /** Set where a step kept the call from running. */
  refusal?: CallRefusedError;
  /** Rejects only with a `ProtocolError`. A tool's failure is a result with `isError`. */
  result!: Promise<Result>;
  private readonly abortController = new AbortController();

  constructor(
    readonly caller: Caller,
    readonly received: CallRequest,
    { reportProgress, log, clientCapabilities, ask, reservation }: CallClient,
    readonly parent?: Call,
  ) {
    this.request = received;
    this.reservation = reservation;
    this.context = {
      id: this.id,
      caller,
      depth: parent ? parent.context.depth + 1 : 0,
      signal: this.abortController.signal,
      captureOutput: this.output.capture,
      reportProgress,
      log,
      clientCapabilities,
      ask,
    };
  }

  /** A tool's name, or else the method. */
  get name(): string {
    const { method, params } = this.request;
    return method === 'tools/call' ? params.name : method;
  }

  get args(): Record<string, unknown> {
    const { method, params } = this.request;
    return method === 'tools/call' ? params.arguments : params;
  }

  /** The SSH hosts, or globs of them, in the argument that its tool declares for that. */
  get hosts(): string[] {
    const argument = this.target?.entry.hostArgument;
    const values = argument ? [this.args[argument.name]].flat() : [];
    return values.filter((value) => typeof value === 'string');
  }

  /** Cancels the calls that it has made too. Does nothing once it has ended. */
  readonly cancel = (): void => {
    if (this.state === 'ended') return;
    this.abortController.abort();
    this.cancelChildren();
  };

  cancelChildren(): void {
    for (const child of this.children) child.cancel();
  }
}

/** One of the steps that every call passes, in the order of `CALL_STEPS`. */
export interface CallStep {
  /** `next` runs the later steps and the tool. To keep it from running, throw `CallRefusedError`. */
  handle(call: Call, next: () => Promise<Result>): Promise<Result>;
}

/** The call was not run. A model reads the message as an error result, and REST gives the status. */
export class CallRefusedError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly retrySeconds?: number,
  ) {
    super(message);
  }
}
