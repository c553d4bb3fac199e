import { resolve } from 'node:path';
import { stdioEnvironment } from './stdio-environment';

it.each([
  ['a limit', { MCP_BOX_TOOLSETS: 'llms' }, {}, { MCP_BOX_TOOLSETS: 'llms' }, []],
  ["what the home's .env has", { DB_PASSWORD: 'x' }, { DB_PASSWORD: 'x' }, {}, []],
  ['a line of that file which the server never read', {}, { DB_NAME: 'x' }, { DB_NAME: '' }, []],
  ['a relative path', { MCP_BOX_CACHE_DIR: 'c' }, {}, { MCP_BOX_CACHE_DIR: resolve('c') }, []],
  ['a secret', { DATABASE_URL: 'postgresql://db/box' }, {}, {}, ['DATABASE_URL']],
  ['a proxy with a login', { HTTPS_PROXY: 'me:pw@proxy:3128' }, {}, {}, ['HTTPS_PROXY']],
  ['what only a port needs', { MCP_BOX_ADMIN_KEY: 'x', MCP_BOX_AUTH: 'open' }, {}, {}, []],
  ["another program's variable", { AWS_SECRET_ACCESS_KEY: 'x' }, {}, {}, []],
])('handles %s', (_, running, homeFile, env, secrets) => {
  expect(stdioEnvironment(running, homeFile)).toEqual({ env, secrets });
});
