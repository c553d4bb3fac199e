// A folder imports only from the rows below its own.
const LAYERS = [
  ['cli'],
  ['bootstrap'],
  ['console'],
  ['about', 'gateway', 'running'],
  ['tools', 'hostops', 'llms'],
  ['secrets'],
  ['calls'],
  ['catalogue'],
  ['sandbox'],
  ['files'],
  ['access'],
  ['observability'],
  ['storage'],
  ['http'],
  ['config'],
  ['common'],
];

const folders = (names) => `^src/(${names.join('|')})/`;

module.exports = {
  forbidden: [
    ...LAYERS.map((layer, index) => ({
      name: 'imports-point-down',
      severity: 'error',
      from: { path: folders(layer) },
      to: { path: folders(LAYERS.slice(0, index + 1).flat()), pathNot: '^src/$1/' },
    })),
    {
      name: 'every-folder-has-a-layer',
      comment: 'Add a new folder of src/ to LAYERS.',
      severity: 'error',
      from: {},
      to: { path: '^src/[^/]+/', pathNot: folders(LAYERS.flat()) },
    },
    {
      name: 'gateway-knows-no-provider',
      comment: 'Providers publish to the catalogue; the gateway never reaches for them.',
      severity: 'error',
      from: { path: '^src/gateway/' },
      to: { path: folders(['tools', 'hostops', 'llms']), reachable: true },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'no-folder-cycles',
      severity: 'error',
      scope: 'folder',
      from: { path: '^src/' },
      to: { circular: true },
    },
    {
      name: 'no-development-package',
      comment:
        'A production install has only `dependencies`. The console is bundled at build time.',
      severity: 'error',
      from: { pathNot: '^src/console/web/' },
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['type-only'] },
    },
  ],
  options: {
    exclude: '\\.spec\\.ts$',
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['require', 'import', 'node', 'default'],
    },
  },
};
