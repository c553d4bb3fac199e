import { adviceFor, defaultName, sourceInput } from './source-input';

it.each([
  ['tools/weather.py', 'file', 'weather'],
  [`${__dirname}/`, 'project', 'sources'],
  ['billing-1.0.tar.gz', 'project', 'billing-1.0'],
  ['billing/fastmcp.json', 'project', 'billing'],
  ['git+https://example.com/team/billing.git@v1.2', 'project', 'billing'],
  ['git@example.com:team/billing.git#main', 'project', 'billing'],
  ['git+https://example.com/all@main#subdirectory=src/time', 'project', 'time'],
  ['pypi:mcp-server-time[cli]==1.0', 'address', 'mcp-server-time'],
  ['npm:@modelcontextprotocol/server-memory@latest', 'address', 'server-memory'],
  ['npm:@playwright/mcp', 'address', 'playwright-mcp'],
  ['https://tools.example.com:8443/mcp', 'address', 'tools.example.com'],
])('takes %s for a %s named %s', (given, type, name) => {
  const input = sourceInput(given);
  expect([input.type, defaultName(input)]).toEqual([type, name]);
});

it.each([
  ['mcp-server-time', 'write pypi:mcp-server-time or npm:mcp-server-time.'],
  ['npx://@playwright/mcp@latest', 'write npm:@playwright/mcp@latest.'],
  ['box.yaml', 'apply box.yaml'],
  [__filename, '--entry'],
])('says how to add %s', (given, advice) => {
  expect(adviceFor(given, sourceInput(given))).toContain(advice);
});

it.each(['missing.py', './missing', 'Dockerfile', '-'])('has no advice on %s', (given) => {
  expect(adviceFor(given, sourceInput(given))).toBeUndefined();
});
