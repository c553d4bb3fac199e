/** What a key, or one grant of a policy, names. Patterns have `*` and `?`. */
export interface Reach {
  readonly tools: readonly string[];
  /** The SSH hosts that those tools may be used on. */
  readonly hosts?: readonly string[];
  /** Whose uploads count besides the admin's: anyone may claim a name that a pattern matches. */
  readonly authors?: readonly string[];
}
