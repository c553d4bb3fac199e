import type { Settings } from '../../../config/settings';

export type E2bForm = 'cloud' | 'self-hosted';

/** The form of E2B that the settings describe, if any. */
export function e2bForm({ apiKey, jupyterHost, debug }: Settings['e2b']): E2bForm | undefined {
  if (debug) return 'self-hosted';
  if (apiKey && (debug === false || !jupyterHost)) return 'cloud';
  return jupyterHost ? 'self-hosted' : undefined;
}

export function choosesE2b({ sandbox, e2b }: Settings): boolean {
  return sandbox.mode === 'e2b' || (sandbox.mode === 'auto' && e2bForm(e2b) !== undefined);
}

export function selfHostedUrl({ jupyterHost = 'localhost', jupyterPort }: Settings['e2b']): string {
  return `http://${jupyterHost}:${jupyterPort}`;
}
