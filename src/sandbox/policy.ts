import type { Permissions } from '../access/permissions';

/** `public`: public addresses. `none`: nothing. A list: those hosts, such as `*.example.com` or `db:5432`. */
export type NetworkPolicy = 'public' | 'none' | readonly string[];

/** What an admin allows one upload. Whatever is absent has the server's default. */
export interface Policy {
  readonly network?: NetworkPolicy;
  /** Names of stored secrets, which become variables of those names. */
  readonly secrets?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Seconds for one call. */
  readonly timeout?: number;
  /** Bytes for one worker. */
  readonly memory?: number;
  readonly workers?: number;
  readonly isolation?: 'warm' | 'fresh';
  /** Bytes that `/data` may hold. */
  readonly disk?: number;
  /** What `box.call` may call. */
  readonly grants?: readonly Permissions[];
}
