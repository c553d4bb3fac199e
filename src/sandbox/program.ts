import type { Duplex, Readable } from 'node:stream';
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { Permissions } from '../access/permissions';
import type { ClientLink } from '../common/client-link';
import type { SecretMask } from '../common/secret-mask';
import { type Limits, quoteLimit } from '../config/limit';
import { formatBytes } from '../config/parsers';
import type { CallFiles } from '../files/call-files';
import type { NetworkFailures } from './egress/network-failures';

/** `public`: public addresses. `none`: nothing. A list: those hosts, such as `*.example.com` or `db:5432`. */
export type NetworkPolicy = 'public' | 'none' | readonly string[];

/** `warm`: each caller has workers of its own. `shared`: all use the same. `fresh`: no reuse. */
export const ISOLATIONS = ['warm', 'shared', 'fresh'] as const;
export type Isolation = (typeof ISOLATIONS)[number];

/** What an admin allows one upload. Whatever is absent has the server's default. */
export interface Policy {
  readonly network?: NetworkPolicy;
  /** Stored secrets, which become variables. See `secretBinding`. */
  readonly secrets?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Seconds for one call. */
  readonly timeout?: number;
  /** Bytes for one worker. */
  readonly memory?: number;
  readonly workers?: number;
  readonly isolation?: Isolation;
  /** Bytes that `/data` may hold. */
  readonly disk?: number;
  /** What `box.call` may call. */
  readonly grants?: readonly Permissions[];
  readonly mounts?: readonly HostMount[];
}

/** A directory of the host that an upload sees. */
export interface HostMount {
  readonly source: string;
  readonly target: string;
  readonly writable?: boolean;
}

export interface WorkerMemory {
  readonly bytes: number;
  /** The limit, formatted for an error message. */
  readonly quoted: string;
}

export function workerMemory({ memory }: Policy, limits: Limits): WorkerMemory {
  return memory === undefined
    ? { bytes: limits.workerMemoryBytes, quoted: quoteLimit(limits, 'workerMemoryBytes') }
    : { bytes: memory, quoted: `the policy's memory, ${formatBytes(memory)}` };
}

export interface ResolveOptions {
  /** Asks the index again, bypassing all caches. The result is not cached. */
  readonly fresh?: boolean;
  /** For a stdio server, which does not need the packages of the Box's own runner. */
  readonly withoutRunner?: boolean;
  /** Resolves only the named packages, at the versions that the newest Python would get. */
  readonly anyPython?: boolean;
}

/** What a backend needs to start a worker, besides its packages. */
export interface LaunchOptions {
  readonly policy: Policy;
  /** The policy's `env`, and the values of its secrets. They must reach no argument list. */
  readonly variables: Readonly<Record<string, string>>;
  /** Names the upload's durable `/data`, in hex. Absent for a trial import, whose `/data` is scratch. */
  readonly diskId?: string;
  /** For a build: runs in place of the worker, with the channel as its descriptor 3. */
  readonly command?: readonly string[];
  /** A directory of the server's for the guest to read, at the backend's `inboxPath`. */
  readonly inbox?: string;
  /**
   * Unpacks or installs a project or a Node package, and resolves to its world-readable directory. The
   * guest sees that read-only, at the path in the variable `MCP_BOX_APP`.
   */
  readonly app?: () => Promise<string>;
  /** For an app that runs on Node. */
  readonly node?: () => Promise<NodeRuntime>;
}

/** The server's own Node, as a guest gets it. */
export interface NodeRuntime {
  /** The guest sees this read-only, at the path in the variable `MCP_BOX_NODE`. */
  readonly directory: string;
  /** The files and directories of the host that it links to. */
  readonly paths: readonly string[];
}

export interface ProgramOptions extends LaunchOptions {
  /** The upload's name, for logs. */
  readonly name: string;
  /** Absent where the upload has no secrets. */
  readonly mask?: SecretMask;
  /** Set when a client is following the progress of a trial load. */
  readonly progress?: LoadProgress;
}

export interface LoadProgress {
  readonly signal: AbortSignal;
  /** Reports that a stage begins. Throws if the load has been cancelled, so that no further stage starts. */
  begin(stage: string): void;
}

export type Entrypoint = RunnerEntrypoint | StdioEntrypoint;

/** A program that is an MCP server on its stdin and stdout. It starts in `/data`. */
export interface StdioEntrypoint {
  readonly worker: 'stdio';
  /** Its first word is looked up on `PATH`. `$MCP_BOX_APP` in any word stands for that directory. */
  readonly command: readonly string[];
  /** Follow the command, exactly as they are. */
  readonly args?: readonly string[];
  /** Commands that are to fail, as if they were not installed. */
  readonly hidden?: readonly string[];
}

/** The first request to the Box's own Python runner, which loads the code. */
export interface RunnerEntrypoint {
  /** A `serial` worker runs a Box-style file. A `library` worker is an MCP server. */
  readonly worker: 'serial' | 'library';
  readonly method: string;
  readonly params: object;
}

/** One version of an upload under one policy. Workers are tied to the object's identity. */
export interface Program extends ProgramOptions {
  readonly pins: readonly string[];
  /** Called when a worker is first needed. May throw `LoadError`. */
  entrypoint(): Entrypoint;
}

/** One version of an upload, ready to be called. */
export interface Instance {
  /** Any failure is an `isError` result, apart from `UrlElicitationRequiredError`. */
  call(tool: string, args: unknown, context: SandboxCall): Promise<CallToolResult>;
  /** Resolves to the checked result, or rejects with `ProtocolError`. */
  request(
    method: ContentMethod,
    params: object,
    context: SandboxCall,
  ): Promise<Record<string, unknown>>;
  /** Running and waiting calls finish, and then all that it holds is released. */
  retire(): void;
  /** What its admin should know about it now. */
  warnings?(): string[];
}

export type ContentMethod = 'resources/read' | 'prompts/get' | 'completion/complete';

/** The `data` of the error with which a backend answers a request that never reached its guest. */
export const UNDELIVERED = 'mcp-box: undelivered';

/** A running guest, with everything that it starts. */
export interface GuestProcess {
  /** Newline-delimited JSON-RPC. Whatever is read from it is untrusted. */
  readonly channel: Duplex;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /**
   * Resolves once the guest and all its processes are gone, and never rejects. The text completes
   * "The tool's process …", such as "exited with status 3" or "was ended by SIGSEGV".
   */
  readonly ended: Promise<string>;
  /** Of the guest's whole sandbox, where the server makes its connections. */
  readonly networkFailures?: NetworkFailures;
  /** Ends the guest and all its processes at once. Safe to repeat. */
  kill(): void;
  /** Makes a guest that is stuck in a cancelled call raise an exception there. */
  interrupt?(): void;
  /** Raises the limits that are meant for one call, for a guest that runs this many at once. */
  expectCalls?(count: number): void;
  /** Of the guest's whole sandbox. Resolves to nothing once that has ended. */
  measure?(): Promise<Usage | undefined>;
}

export interface Usage {
  /** Proportional set size, so that what forks share counts once. */
  readonly bytes: number;
  /** The number of processes that are runnable right now. */
  readonly running: number;
}

/** A guest that imports the code only to be forked. Its forks share its sandbox, and end with it. */
export interface ForkServerProcess extends GuestProcess {
  /** Rejects with `GuestError`. */
  fork(): Promise<GuestProcess>;
}

/** `box.call`. */
export interface NestedCalls {
  /** Any failure is an error result. */
  call(name: string, args: Record<string, unknown>): Promise<CallToolResult>;
  cancelAll(): void;
  /** Milliseconds since a nested call last waited for approval. Zero while one is waiting. */
  msSinceApprovalWait(): number;
}

/** What the sandbox needs to know of a call. */
export interface SandboxCall extends ClientLink {
  /** Workers belong to one caller, unless the policy shares them. */
  readonly caller: { readonly id: string; readonly openedBy?: string };
  /** How many calls it runs inside. */
  readonly depth: number;
  readonly signal: AbortSignal;
  readonly captureOutput: (line: string) => void;
  /** Absent where the upload's policy grants nothing. */
  readonly nested?: NestedCalls;
  /** Absent where the call is not a tool's. */
  readonly files?: CallFiles;
}
