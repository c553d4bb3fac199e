/**
 * `call`: use uploaded and documentation tools. `author`: manage its own Python files. `deploy`: add and
 * replace the uploads that its patterns name. `hosts:read`: see SSH hosts. `hosts:run`: also use a shell on
 * them. `approve`: decide on others' pending calls. `metrics`: read /metrics. `admin`: everything, editing
 * hosts and their keys included.
 */
export const SCOPES = [
  'call',
  'author',
  'deploy',
  'hosts:read',
  'hosts:run',
  'approve',
  'metrics',
  'admin',
] as const;
export type Scope = (typeof SCOPES)[number];
