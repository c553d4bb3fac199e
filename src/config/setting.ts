/** One environment variable: how to read it, and what the reference says about it. */
export interface Setting<T> {
  readonly name: string;
  readonly description: string;
  /** The default, written as a user would write it. */
  readonly fallback?: string;
  /** A secret's value is never quoted in an error. */
  readonly secret?: boolean;
  read(text: string | undefined): T;
}

/** Turns text into a value, or throws an error whose message says what was expected. */
export type Parser<T> = (text: string) => T;

export function setting<T>(
  name: string,
  parse: Parser<T>,
  fallback: string,
  description: string,
): Setting<T> {
  return { name, description, fallback, read: (text) => parse(text ?? fallback) };
}

export function optional<T>(
  name: string,
  parse: Parser<T>,
  description: string,
): Setting<T | undefined> {
  return { name, description, read: (text) => (text === undefined ? undefined : parse(text)) };
}

export function secret<T>(definition: Setting<T>): Setting<T> {
  return { ...definition, secret: true };
}

export type SettingGroup = Record<string, Setting<unknown>>;

export type ValuesOf<Group extends SettingGroup> = {
  readonly [Key in keyof Group]: ReturnType<Group[Key]['read']>;
};
