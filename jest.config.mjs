const swc = {
  jsc: {
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true },
    target: 'es2023',
  },
  module: { type: 'commonjs' },
};

// Jest cannot require() an ES module on Node 20, so these packages are compiled like our own code.
const esmOnlyPackages = ['@nestjs', 'chalk', 'path-to-regexp', 'p-limit', 'yocto-queue'];

export default {
  roots: ['src', 'test', 'bench'],
  testRegex: '\\.spec\\.ts$',
  transform: { '\\.m?[jt]s$': ['@swc/jest', swc] },
  transformIgnorePatterns: [`/node_modules/(?!.*(${esmOnlyPackages.join('|')})/)`],
  testTimeout: 120_000,
  maxWorkers: 2,
};
