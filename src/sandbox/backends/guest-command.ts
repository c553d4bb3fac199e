import { dirname, join } from 'node:path';
import { SYSTEM_PATH } from '../environments/processes';

/** Where the guest finds things, as it sees them. */
export interface GuestLayout {
  readonly python: string;
  readonly guest: string;
  readonly sitePackages: string;
  readonly scratch: string;
}

export function guestCommand(
  layout: GuestLayout,
  options: Record<string, string | number>,
): [string, ...string[]] {
  const named = Object.entries({ ...options, site_packages: layout.sitePackages });
  return [
    layout.python,
    ...['-I', '-S', '-B', '-X', 'utf8'],
    join(layout.guest, 'start.py'),
    ...named.map(([name, value]) => `${name}=${value}`),
  ];
}

/** The variables that a guest starts with: none comes from the server's own. */
export function guestVariables(layout: GuestLayout): Record<string, string> {
  return {
    PATH: `${dirname(layout.python)}:${SYSTEM_PATH}`,
    HOME: layout.scratch,
    TMPDIR: layout.scratch,
    LANG: 'C.UTF-8',
    // For interpreters that a tool starts; the guest itself ignores it.
    PYTHONPATH: layout.sitePackages,
    // These libraries start a thread for each core, which on a large machine is past the limits.
    OMP_NUM_THREADS: '1',
    OPENBLAS_NUM_THREADS: '1',
    MKL_NUM_THREADS: '1',
    POLARS_MAX_THREADS: '4',
    RAYON_NUM_THREADS: '4',
  };
}

/** Tells the supervisor to start the worker, and with which variables; see guest/start.py. */
export function startLine(variables: Readonly<Record<string, string>>): string {
  const pairs = Object.entries(variables).map(([name, value]) => `${name}=${value}\0`);
  return `${Buffer.from(pairs.join('')).toString('hex')}\n`;
}
