import { readSettings } from './settings';

it.each([
  [{ MCP_BOX_MAX_UPLOAD: '2 MiB' }, { limits: { uploadBytes: 2 << 20 } }],
  [{ MCP_BOX_MAX_UPLOAD: '1.5k' }, { limits: { uploadBytes: 1536 } }],
  [{ MCP_BOX_CALL_TIMEOUT: ' 0.5\r' }, { limits: { callSeconds: 0.5 } }],
  [{ MCP_BOX_CALL_TIMEOUT: '' }, { limits: { callSeconds: 60 } }],
  [{ STORE_IN_FILE: 'True' }, { storage: { inFile: true } }],
  [{ SANDBOX_MODE: 'LOCAL' }, { sandbox: { mode: 'local' } }],
  [{ XDG_DATA_HOME: '/xdg' }, { paths: { config: '/xdg/mcp-box/config' } }],
  [{ MCP_BOX_HOME: '/box', XDG_DATA_HOME: '/xdg' }, { paths: { cache: '/box/data/cache' } }],
  [
    { MCP_BOX_EGRESS_ALLOW: 'DB.lan:5432, [::1]:80,' },
    {
      sandbox: {
        egressAllow: [
          { host: 'db.lan', port: 5432 },
          { host: '::1', port: 80 },
        ],
      },
    },
  ],
])('reads %j', (env, values) => {
  expect(readSettings(env)).toMatchObject(values);
});

it.each([
  ['MCP_BOX_MAX_UPLOAD', 'large'],
  ['MCP_BOX_MAX_WORKERS', '0'],
  ['MCP_BOX_CALL_TIMEOUT', '-1'],
  ['MCP_BOX_CALL_TIMEOUT', 'Infinity'],
  ['MCP_BOX_EGRESS_ALLOW', 'db.lan'],
  ['MCP_BOX_PUBLIC_URL', 'example.com/box'],
  ['MCP_BOX_ALLOWED_HOSTS', 'https://example.com'],
])('refuses %s=%s, naming both', (name, value) => {
  expect(() => readSettings({ [name]: value })).toThrow(`${name}="${value}": expected`);
});

it('does not quote a bad secret', () => {
  expect(() => readSettings({ MCP_BOX_ADMIN_KEY: 'two words' })).toThrow(/MCP_BOX_ADMIN_KEY: exp/);
});
