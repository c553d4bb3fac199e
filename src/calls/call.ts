import {
  type CompleteRequestParams,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
  type Tool,
} from '@modelcontextprotocol/server';
import type { Caller } from '../access/caller';
import type { CallContext } from '../catalogue/call-context';
import type { CatalogueEntry } from '../catalogue/catalogue-entry';
import { hostsIn } from '../catalogue/tool-hosts';
import type { ClientLink, ClientListener, Progress } from '../common/client-link';
import { CallOutput } from '../observability/activity/finished-call';
import type { Arrival } from '../observability/tracing/mcp-spans';
import type { Span } from '../observability/tracing/span';
import type { StoredCall } from '../storage/calls/stored-calls.repository';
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

/** What an MCP request says about tasks, and how its protocol revision formats them. */
export type TaskLink =
  | {
      /** `demanded`: the answer must be a task. `accepted`: it may be one. */
      readonly use: 'demanded' | 'accepted';
      created(call: StoredCall): Result;
      /** Where a task's notifications go, once its request has been answered. */
      listenerFor?(id: string): ClientListener;
    }
  | {
      readonly use: 'none';
      /** The error for a tool that runs only as a task. */
      refusal(tool: string): ProtocolError;
    };

/** The client's side of a call. One that came by HTTP has the reservation of its request's body. */
export interface CallClient extends ClientLink {
  readonly reservation?: Reservation;
  /** Makes a long call return its id sooner than the server's setting would. */
  readonly maxWaitSeconds?: number;
  /** Absent where the call came neither by MCP, nor from a REST caller who answers questions. */
  readonly tasks?: TaskLink;
  /** The stored call that this one resumes after its server stopped. A resumed call has no request. */
  readonly resumes?: StoredCall;
  /** Absent where the server itself makes the call. */
  readonly arrival?: Arrival;
}

export const NOBODY_LISTENS: CallClient = { reportProgress: () => undefined, log: () => undefined };

/** `released`: it had not started, and stays in the store for another server. */
export type AbortReason = 'cancelled' | 'revoked' | 'stopping' | 'released';

/** `parked`: the request that began it has been answered, and it waits for its caller to come back. */
export type CallState = 'running' | 'parked' | 'ended';

type Ask = NonNullable<ClientLink['ask']>;

/** What a request names in the catalogue. */
export interface CallTarget {
  readonly entry: CatalogueEntry;
  /** Present for a tool. */
  readonly definition?: Tool;
  run(context: CallContext): Promise<Result>;
}

/** One tool call, resource read, prompt or completion, as it passes the call steps. */
export class Call {
  readonly id: string;
  /** The outermost call: itself, unless a runbook made it. */
  readonly root: Call;
  readonly startedAt = performance.now();
  /** The calls that it has made, and that have not ended. */
  readonly children = new Set<Call>();
  readonly output = new CallOutput();
  state: CallState = 'running';
  /** What is run. It differs from `received` where that was for `call_tool`. */
  request: CallRequest;
  /** What the handler will get. A step may replace it. */
  context: CallContext;
  /** The request's share of the queue size. `LimitStep` sets it if the client did not. */
  reservation?: Reservation;
  /** Set by `TraceStep`, when traces are on. */
  span?: Span;
  /** Set by `AuthoriseStep`. */
  target?: CallTarget;
  /** Set where a step kept the call from running. */
  refusal?: CallRefusedError;
  /** Its last known stored record. Most calls are never stored. */
  stored?: StoredCall;
  /** Whether its request has been answered while the call keeps running. */
  detached: boolean;
  progress?: Progress;
  questionsOpen = 0;
  /** Whether it is past every step that could hold it back, an approval included. */
  hasStarted = false;
  isApproved = false;
  /** How many of its nested calls are waiting for approval, and when one last was. */
  approvalsAwaited = 0;
  approvalAwaitedAt = -Infinity;
  abortReason?: AbortReason;
  /** The admin who cancelled it, if one did. */
  cancelledBy?: StoredCall['cancelled_by'];
  /** How it ends. Rejects only with a `ProtocolError`. A tool's failure is a result with `isError`. */
  outcome!: Promise<Result>;
  /** The answer to its request: the outcome, or the answer that was passed to `detach`. */
  result!: Promise<Result>;
  private answer?: (result: Result) => void;
  private readonly abortController = new AbortController();

  constructor(
    /** Its rights are looked up again after a wait for approval. */
    public caller: Caller,
    readonly received: CallRequest,
    public client: CallClient,
    readonly parent?: Call,
  ) {
    const { clientCapabilities, ask, reservation, resumes } = client;
    this.id = resumes?.id ?? newEntryId();
    this.root = parent?.root ?? this;
    this.stored = resumes;
    this.detached = resumes !== undefined;
    this.request = received;
    this.reservation = reservation;
    this.context = {
      id: this.id,
      caller,
      depth: parent ? parent.context.depth + 1 : 0,
      signal: this.abortController.signal,
      captureOutput: this.output.capture,
      reportProgress: (progress) => this.client.reportProgress((this.progress = progress)),
      log: (message) => this.client.log(message),
      isTask: () => this.detached && this.stored?.task !== undefined,
      clientCapabilities,
      ask: ask && ((requests) => this.ask(requests)),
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
    return this.target ? hostsIn(this.target.entry, this.args) : [];
  }

  start(run: () => Promise<Result>): void {
    this.result = new Promise((resolve, reject) => {
      this.answer = resolve;
      (this.outcome = run()).then(resolve, reject);
    });
  }

  /** Answers its request, and lets it go on. From then on it talks to `client`. */
  detach(answer: Result, client = NOBODY_LISTENS): void {
    this.detached = true;
    this.client = client;
    this.answer?.(answer);
  }

  /** Cancels on behalf of the request. Does nothing once the call is detached. */
  readonly cancel = (): void => {
    if (!this.detached) this.abort('cancelled');
  };

  /** Cancels the calls that it has made too. Does nothing once it has ended. */
  abort(reason: AbortReason, admin?: StoredCall['cancelled_by']): void {
    if (this.state === 'ended' || this.abortReason) return;
    this.abortReason = reason;
    this.cancelledBy = admin;
    this.abortController.abort();
    for (const child of this.children) child.abort(reason, admin);
  }

  /** Marks the enclosing calls as waiting for approval. Returns a function that ends the wait. */
  beginApprovalWait(): () => void {
    const count = (change: number): void => {
      for (let outer = this.parent; outer; outer = outer.parent) {
        outer.approvalsAwaited += change;
        outer.approvalAwaitedAt = performance.now();
      }
    };
    count(1);
    return () => count(-1);
  }

  cancelChildren(): void {
    for (const child of this.children) child.abort('cancelled');
  }

  private async ask(requests: Parameters<Ask>[0]): ReturnType<Ask> {
    if (!this.client.ask) {
      const message =
        'The call has answered with its call_id, so its client can no longer be asked.';
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, message);
    }
    this.questionsOpen++;
    return this.client.ask(requests).finally(() => this.questionsOpen--);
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
