import type { Settings } from '../../../config/settings';

/** The E2B deployment that the settings describe, if any. */
export function e2bDeployment({
  apiKey,
  jupyterHost,
  debug,
}: Settings['e2b']): 'cloud' | 'self-hosted' | undefined {
  if (debug) return 'self-hosted';
  if (apiKey && (debug === false || !jupyterHost)) return 'cloud';
  return jupyterHost ? 'self-hosted' : undefined;
}

export function selfHostedUrl({ jupyterHost = 'localhost', jupyterPort }: Settings['e2b']): string {
  return `http://${jupyterHost}:${jupyterPort}`;
}
