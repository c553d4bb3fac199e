import { addressOf, type Source } from './source';

/** The name, what it covers, and the rough size of its llms-full.txt in kB. */
const LIST: readonly (readonly [string, string, number?])[] = [
  ['code.claude.com', 'Claude Code'],
  ['docs.claude.com', 'The Claude API and its SDKs', 40_000],
  ['docs.astral.sh/uv', 'uv, the Python package manager'],
  ['docs.astral.sh/ruff', 'Ruff, the Python linter and formatter'],
  ['docs.astral.sh/ty', 'ty, the Python type checker'],
  ['pydantic.dev', "Pydantic's products"],
  ['docs.pydantic.dev/latest', 'Pydantic, data validation in Python', 2000],
  ['ai.pydantic.dev', 'Pydantic AI, the agent framework', 5300],
  ['gofastmcp.com', 'FastMCP, MCP servers and clients in Python', 3000],
  ['developers.telnyx.com', 'The Telnyx voice and messaging APIs', 46],
  ['docs.docker.com', 'Docker and Compose', 318],
  ['determinate.systems', 'Determinate Systems and its Nix products', 935],
  ['docs.determinate.systems', 'Determinate Nix', 310],
  ['devenv.sh', 'devenv, development environments on Nix', 710],
  ['zero-to-nix.com', 'An introduction to Nix', 121],
  ['flakehub.com', 'FlakeHub, a registry of Nix flakes'],
  ['react.dev', 'React'],
  ['vite.dev', 'Vite, the web build tool', 425],
  ['vitest.dev', 'Vitest, the test runner', 1365],
  ['lucide.dev', 'Lucide icons', 321],
  ['zod.dev', 'Zod, schemas in TypeScript', 285],
];

export const BUILTIN_SOURCES: readonly Source[] = LIST.map(([name, covers, kilobytes]) => ({
  ...addressOf(name),
  covers,
  full_size: kilobytes ? kilobytes * 1000 : null,
  default: true,
}));
