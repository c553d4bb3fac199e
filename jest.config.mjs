const swc = {
  jsc: {
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true },
    target: 'es2023',
  },
  module: { type: 'commonjs' },
};

// Jest cannot require() an ES module on Node 20, so these packages are compiled like our own code.
const esmOnlyPackages = [
  '@nestjs',
  'chalk',
  'path-to-regexp',
  'p-limit',
  'yocto-queue',
  '@exodus',
  'cli-truncate',
  'slice-ansi',
  'ansi-styles',
  'is-fullwidth-code-point',
  'string-width',
  'strip-ansi',
  'ansi-regex',
  'get-east-asian-width',
  'marked',
  'github-slugger',
];

const common = {
  roots: ['src', 'test', 'bench'],
  transform: { '\\.m?[jt]s$': ['@swc/jest', swc] },
  // A dynamic import names the compiled file.
  moduleNameMapper: { '^(\\./postgres/postgres\\.store)\\.js$': '$1' },
  transformIgnorePatterns: [`/node_modules/(?!.*(${esmOnlyPackages.join('|')})/)`],
};

// `npm run test:slow` runs these, which keeps `npm test` short enough for CI.
const SLOW = [
  'package/(package|prepare)',
  'faults/(?!parsers).*',
  // backup.spec.ts has a short form of it.
  'full-backup',
  // Load, and long waits for processes to end.
  'hosts-(load|termination)',
  'sandbox-(concurrency|fairness|lifetime)',
  // Other people's programs, and many installs.
  'libraries/libraries',
  'console/api-docs',
  'docs/guides',
  'examples',
  'hosts-(startup-files|sudo-rs)',
  'pgbouncer',
  'traces-(export|libraries)',
  'e2b-network',
  // Many starts of the server, for features that quicker specs also use.
  'hosts-(detached|status|story)',
  'library-dialects',
  'logs',
  'python-environment',
  'sandbox-policy-worker',
  // Replicas that are frozen and restarted.
  'replica-data',
];
// These choose their own store and backend.
const SELF_CONTAINED = [
  'approval-story',
  'backup',
  'database-encoding',
  'e2b(-network)?',
  'full-backup',
  'key-rotation',
  'pgbouncer',
  'replica(s|-data)',
  'sandbox-unavailable',
  'stored-formats',
];
// These are about what only bubblewrap enforces or honours, or about installs on this machine.
const BWRAP_ONLY = [
  'approvals',
  'egress',
  'policy',
  'requirements',
  'roles',
  'runbook.*',
  'sandbox-.*',
  'tool-caller',
  'traces.*',
];
// With no sandbox, an upload always needs a key.
const ADDS_WITH_NO_KEY = ['access', 'old-routes', 'uploads-api', 'wire'];

function specs(names) {
  const paths = names.map((name) => (name.includes('/') ? name : `e2e/${name}`));
  return `test/(${paths.join('|')})\\.spec\\.ts$`;
}

/**
 * The end-to-end specs again, on another store or backend. `npm test` runs those that show the
 * difference best, and `npm run test:matrix` all that apply.
 */
function variant(name, { always, never, ...config }) {
  return {
    ...common,
    ...config,
    displayName: name,
    globals: { BOX_VARIANT: name },
    testRegex: specs(process.env.BOX_TEST_MATRIX ? ['.*', ...always] : always),
    testPathIgnorePatterns: [specs([...SELF_CONTAINED, ...never])],
  };
}

export default {
  projects: [
    {
      ...common,
      displayName: 'default',
      testRegex: process.env.BOX_TEST_SLOW === 'only' ? specs(SLOW) : '\\.spec\\.ts$',
      testPathIgnorePatterns: process.env.BOX_TEST_SLOW ? [] : [specs(SLOW)],
    },
    variant('postgres', {
      always: [
        'activity',
        'keys',
        'old-routes',
        'runbook-story',
        'upload-versions',
        'uploads-api',
        'console/sessions',
      ],
      never: ['file-store'],
      globalSetup: './test/support/shared-postgres.ts',
      globalTeardown: './test/support/shared-postgres-end.ts',
    }),
    variant('local', { always: ['tool-runtime'], never: [...BWRAP_ONLY, ...ADDS_WITH_NO_KEY] }),
    variant('e2b-cloud', { always: ['tool-results'], never: BWRAP_ONLY }),
    variant('e2b-self-hosted', { always: ['tool-context'], never: BWRAP_ONLY }),
  ],
  testTimeout: 120_000,
  // Specs spend a third of their time waiting for something other than a core.
  maxWorkers: 3,
};
