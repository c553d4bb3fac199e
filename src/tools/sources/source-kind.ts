import type { z } from 'zod';
import type { Instance, Policy, ProgramOptions } from '../../sandbox/program';
import type { Listings } from '../../sandbox/workers/listings';
import type { Declaration } from '../../storage/uploads/stored-upload';
import type { SourceRequest } from './source-request.dto';

/** The exact versions of all of a source's packages. */
export type Pins = readonly string[];
export type Lock = Pick<Declaration, 'pins' | 'lockfile'>;

export interface Description extends Lock {
  /** What the source declares, unchecked. */
  readonly listings: Listings;
}

export interface DescribeOptions<Source> extends ProgramOptions {
  /** The version that this one replaces, if it is of the same kind. Its lock is kept where it fits. */
  readonly previous?: { readonly source: Source; readonly declaration: Declaration };
  /** Takes the newest versions, whatever was resolved before. There is then no `previous`. */
  readonly upgrade?: boolean;
}

/**
 * Handles one kind of source. A fault of the source itself is a `LoadError`. The declarations that it
 * is given have the source's own names, without the upload's prefix.
 */
export interface SourceKind<Source> {
  /** The name of the first stage of `describe`, for progress reports. */
  readonly firstStage?: string;
  /** Reads the stored form, which is JSON. */
  readonly schema: z.ZodType<Source>;
  /** A deploy key may not add or replace one. */
  readonly needsAdmin?: boolean;
  /** What a request names, as it is stored. The same request gives an equal source. Runs none of its code. */
  resolve?(request: SourceRequest): Source | Promise<Source>;
  /** For an upgrade: resolves the source again, if it can have changed, as a git branch can. */
  refetch?(source: Source): Promise<Source>;
  /** For people, such as `pypi:mcp-server-time`. */
  label(source: Source): string;
  /** Locks the source's packages, loads it, and returns what it declares. */
  describe(source: Source, options: DescribeOptions<Source>): Promise<Description>;
  /** What its author should know about running it with that lock. */
  warnings?(source: Source, lock: Lock): string[];
  /** Starts nothing until the first call, and so needs no Python and no network. */
  launch(source: Source, options: ProgramOptions, declaration: Declaration): Instance;
  /** The stored secrets that it names, which are added to its policy. */
  secrets?(source: Source): string[];
  /** Whether it runs as a stdio server, for which some policies make no sense. A new source has no lock. */
  isStdio?(source: Source, lock?: Lock): boolean;
  /** For a kind that runs in no sandbox: why it cannot honour the policy, if it cannot. */
  policyRefusal?(policy: Policy): string | undefined;
}
