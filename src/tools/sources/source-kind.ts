import type { Program, ProgramOptions } from '../../sandbox/program';
import type { Listings } from '../../sandbox/workers/listings';

/** The exact versions of all of a source's packages. */
export type Pins = readonly string[];

export interface Description {
  readonly pins: Pins;
  /** What the source declares, unchecked. */
  readonly listings: Listings;
}

/** Handles one kind of source. A fault of the source itself is a `LoadError`. */
export interface SourceKind<Source> {
  /** Locks the source's requirements. Where they leave a choice, the likeliest lock comes first. */
  resolve(source: Source): AsyncIterable<Pins>;
  /** Loads the source in a sandbox, with the first of the locks that suits it. */
  describe(
    source: Source,
    options: ProgramOptions,
    locks: AsyncIterable<Pins>,
  ): Promise<Description>;
  /** What its author should know about running it with that lock. */
  warnings(source: Source, pins: Pins): string[];
  /** What the sandbox runs. It needs no Python and no network. */
  launch(source: Source, options: ProgramOptions, pins: Pins): Program;
}
