export interface Options {
  readonly rounds: number;
  /** The length of one measurement. */
  readonly seconds: number;
  readonly corpus?: string;
  readonly questions: string;
  /** An empty directory, removed after the run. */
  readonly scratch: string;
}

/** Prints its figures, and says whether they meet its targets. */
export type Benchmark = (options: Options) => Promise<boolean>;
