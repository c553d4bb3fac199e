import type { Environment } from '../../config/settings';

/** How pip and uv are to reach the package index. */
export interface InstallerSettings {
  readonly uvEnv: Environment;
  readonly uvOptions: readonly string[];
  readonly pipEnv: Environment;
  /** Removes credentials from an installer's output. */
  redact(output: string): string;
}

export function readInstallerSettings(env: Environment): Promise<InstallerSettings> {
  return Promise.resolve({
    uvEnv: env,
    uvOptions: [],
    pipEnv: env,
    redact: (output) => output.replace(/\/\/[^/\s]*@/g, '//****@').trim(),
  });
}
