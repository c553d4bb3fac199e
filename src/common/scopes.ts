/**
 * `call`: use uploaded and documentation tools. `author`: manage its own Python files. `deploy`: add and
 * replace the uploads that its patterns name. `hosts:read`: see SSH hosts. `hosts:run`: also use a shell on
 * them. `metrics`: read /metrics. `admin`: everything, editing hosts and their keys included.
 */
export const SCOPES = [
  'call',
  'author',
  'deploy',
  'hosts:read',
  'hosts:run',
  'metrics',
  'admin',
] as const;
export type Scope = (typeof SCOPES)[number];
