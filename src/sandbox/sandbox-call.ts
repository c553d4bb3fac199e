import type { CallToolResult } from '@modelcontextprotocol/server';
import type { ClientLink } from '../common/client-link';

/** `box.call`. */
export interface NestedCalls {
  /** Any failure is an error result. */
  call(name: string, args: Record<string, unknown>): Promise<CallToolResult>;
  cancelAll(): void;
}

/** What the sandbox needs to know of a call. */
export interface SandboxCall extends ClientLink {
  /** Workers belong to one caller. */
  readonly caller: { readonly id: string };
  /** How many calls it runs inside. */
  readonly depth: number;
  readonly signal: AbortSignal;
  readonly captureOutput: (line: string) => void;
  /** Absent where the upload's policy grants nothing. */
  readonly nested?: NestedCalls;
}
