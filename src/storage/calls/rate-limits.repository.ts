/** A leaky bucket. Each allowed call adds one, and a call is allowed while it fits under the limit. */
export interface RateBucket {
  readonly used: number;
  /**
   * How much drains in a minute: the limit of the last allowed call. So a caller whose tokens have
   * different limits gains nothing by alternating them.
   */
  readonly rate: number;
}

export interface RateRequest {
  readonly callerId: string;
  readonly callsPerMinute: number;
  readonly calls: number;
}

export interface RateAnswer extends RateBucket {
  /** How many of the requested calls may start. */
  readonly allowed: number;
}

/** The buckets that replicas share. */
export interface RateLimitsRepository {
  /** Counts the calls atomically, and answers by caller id. A caller may appear only once. */
  take(requests: readonly RateRequest[]): Promise<Map<string, RateAnswer>>;
  deleteDrained(): Promise<void>;
}
