import { clientSettings } from './client-settings';

const url = 'http://localhost:47070/mcp';
const server = { home: "/srv/it's here", command: ['/bin/node', '/app/main.js'] };

test('a header is given only for a key, or where one is needed', () => {
  const entry = (needs_key, key?) =>
    clientSettings({ mcp_url: url, needs_key }, key).cursor.http.settings['mcpServers']['mcp-box'];
  expect(entry(false)).toEqual({ url });
  expect(entry(false, 'k')).toEqual({ url, headers: { Authorization: 'Bearer k' } });
  expect(entry(true)).toEqual({ url, headers: { Authorization: 'Bearer <your key>' } });
});

test('stdio is given where the server says how it is started', () => {
  expect(clientSettings({ mcp_url: url, needs_key: false }).claude.stdio).toBeUndefined();
  expect(clientSettings({ mcp_url: url, needs_key: false, server }).claude.stdio?.command).toBe(
    `claude mcp add mcp-box --env 'MCP_BOX_HOME=/srv/it'\\''s here' -- /bin/node /app/main.js stdio`,
  );
});
