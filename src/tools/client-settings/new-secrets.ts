import type { SecretSummary } from '../../secrets/secret.dto';

export function variableName(text: string): string {
  return text
    .toUpperCase()
    .replace(/\W+/g, '_')
    .replace(/^(?=\d)/, '_')
    .slice(0, 120);
}

/** The new secrets of one upload. Their names are chosen so that no other secret is overwritten. */
export class NewSecrets {
  /** By the names that they are to be stored under. */
  readonly values = new Map<string, string>();

  /** With `keepsOwn`, not even a secret that only this upload uses is overwritten. */
  constructor(
    private readonly upload: string,
    private readonly stored: readonly SecretSummary[],
    private readonly keepsOwn = false,
  ) {}

  /**
   * Returns the secret's name: `wanted` if that is free, or else `wanted` prefixed with the
   * upload's name.
   */
  add(wanted: string, value: string, alwaysQualified = false): string {
    const qualified = variableName(`${this.upload}_${wanted}`);
    let name = alwaysQualified ? qualified : variableName(wanted);
    for (let count = 1; !this.isFree(name); count++)
      name = count === 1 ? qualified : `${qualified}_${count}`;
    this.values.set(name, value);
    return name;
  }

  /** Adds a variable's value, and returns the item for a policy's `secrets`. */
  bind(variable: string, value: string): string {
    const name = this.add(variable, value);
    return name === variable ? name : `${variable}=${name}`;
  }

  overwritesAny(): boolean {
    return this.added().length < this.values.size;
  }

  /** The names that no stored secret has. */
  added(): string[] {
    return [...this.values.keys()].filter(
      (name) => !this.stored.some((each) => each.name === name),
    );
  }

  isFree(name: string): boolean {
    const users = this.stored.find((each) => each.name === name)?.used_by;
    const isOwn = !this.keepsOwn && users?.length === 1 && users[0] === this.upload;
    return !this.values.has(name) && (users === undefined || isOwn);
  }
}
