const TOOL_PROVIDERS = '^src/(tools|hostops|llms)/';
// Bundled at build time.
const CONSOLE_WEB = '^src/console/web/';

module.exports = {
  forbidden: [
    {
      name: 'gateway-knows-no-provider',
      comment: 'Providers hand their tools to the gateway; it never reaches for them.',
      severity: 'error',
      from: { path: '^src/gateway/' },
      to: { path: TOOL_PROVIDERS, reachable: true },
    },
    {
      name: 'providers-know-no-other',
      comment: 'One provider calls the tools of another through the gateway.',
      severity: 'error',
      from: { path: TOOL_PROVIDERS },
      to: { path: TOOL_PROVIDERS, pathNot: '^src/$1/' },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'no-development-package',
      comment: 'A production install has only `dependencies`.',
      severity: 'error',
      from: { pathNot: CONSOLE_WEB },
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
