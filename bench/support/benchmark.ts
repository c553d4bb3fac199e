import type { Form } from './mcp-client';

export interface Options {
  readonly rounds: number;
  /** The length of one measurement. */
  readonly seconds: number;
  readonly peerWorkers: number;
  readonly corpus?: string;
  readonly questions: string;
  /** An empty directory, removed after the run. */
  readonly scratch: string;
}

/** Prints its figures, and says whether they meet its targets. */
export type Benchmark = (options: Options) => Promise<boolean>;

/** A running server that has the tool under test. */
export interface Contender {
  readonly name: string;
  readonly versions: string;
  portFor(form: Form): number;
}
