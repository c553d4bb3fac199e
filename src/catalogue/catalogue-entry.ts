import type { CallToolResult, Result, Tool } from '@modelcontextprotocol/server';
import type { Permissions } from '../access/permissions';
import type { Scope } from '../common/scopes';
import type { SecretMask } from '../common/secret-mask';
import type { Settings } from '../config/settings';
import type { CallContext } from './call-context';
import type { Declared } from './catalogue-key';

export type ToolsetName = Settings['gateway']['toolsets'][number];
export type ContentMethod = 'resources/read' | 'prompts/get' | 'completion/complete';

/** What tools, prompts and resources have in common: who provides them, and who may see them. */
export interface CatalogueEntry {
  readonly toolset: ToolsetName;
  /** What a caller needs to see and use it. */
  readonly scope: Scope;
  /** Who provides it, in words for a message: `the upload "memo"`. */
  readonly provider: string;
  /** Absent from what is built in. */
  readonly origin?: Origin;
  /** Hides its secrets in all that it sends to a client. */
  readonly mask?: SecretMask;
  readonly hostArgument?: HostArgumentOptions;
  /** Arguments that are kept out of the call log. */
  readonly unlogged?: readonly string[];
}

export interface Origin {
  readonly upload: string;
  readonly version: number;
  /** `admin`, or the id of the caller who owns the upload. */
  readonly author: string;
  /** Its policy grants something that callers without a key must not reach. */
  readonly needsKey: boolean;
  /** Changes with its code, its packages and its policy. */
  readonly digest: string;
  /** What it may call. */
  readonly grants?: readonly Permissions[];
  /** Its calls may outlive their requests. */
  readonly background: boolean;
  /** An MCP client can call its tools only as tasks. */
  readonly needsTask?: boolean;
}

/** What others need to know of the SSH config. */
export interface HostLookup {
  aliases(): string[];
  /** The aliases that a tool would select with these globs. Throws the same `ToolFailure` as the tool. */
  select(patterns: readonly string[], mayUse?: (alias: string) => boolean): string[];
  /** Such as `deploy@10.0.0.5:22`. Undefined if the name is not an alias. */
  addressOf(alias: string): Promise<string | undefined>;
}

/** The argument that names an SSH host, or a list of them. */
export interface HostArgumentOptions {
  readonly name: string;
  /** Its values are globs, which the tool must expand to hosts that pass `context.mayUseHost`. */
  readonly globs?: boolean;
}

export interface CatalogueTool extends CatalogueEntry {
  readonly definition: Tool;
  call(args: Record<string, unknown>, context: CallContext): Promise<CallToolResult>;
}

/** One provider's prompts, resources and templates. */
export interface CatalogueContent extends CatalogueEntry {
  readonly declared: Omit<Declared, 'tools'>;
  /** Rejects with a `ProtocolError` for what the client should read. */
  request(
    method: ContentMethod,
    params: Record<string, unknown>,
    context: CallContext,
  ): Promise<Result>;
}
