import { readSettings } from '../config/settings';
import { HostPolicy } from './host-policy';

const policy = (host: string, allowed = '') =>
  new HostPolicy(
    readSettings({ MCP_BOX_ALLOWED_HOSTS: allowed }, { host, mcpPort: 1, adminPort: 2 }),
  );

it.each([
  ['localhost', '', 'LOCALHOST:1', true],
  ['localhost', '', '[::1]:1', true],
  ['localhost', '', '192.168.1.5:1', false],
  ['localhost', '', 'localhost.evil.example', false],
  ['localhost', '', 'localhost:1@evil.example', false],
  ['localhost', '', '', false],
  ['0.0.0.0', '', '192.168.1.5:1', true],
  ['0.0.0.0', '', 'box.lan', false],
  ['box.lan', '', 'box.lan:1', true],
  ['0.0.0.0', '*.lan', 'box.lan', true],
  ['0.0.0.0', '*.lan', 'boxlan', false],
  ['0.0.0.0', '*', 'anything.example', true],
])('bound to %s and allowing %j, the Host %j passes: %s', (bound, allowed, host, passes) => {
  expect(policy(bound, allowed).refusal(host) === undefined).toBe(passes);
});

it.each([
  ['', 'http://localhost:1', true],
  ['', 'http://localhost:3000', false],
  ['', 'null', false],
  ['', '', false],
  ['app.example', 'https://app.example', true],
  ['*', 'https://evil.example', false],
])('allowing %j, the Origin %j passes: %s', (allowed, origin, passes) => {
  expect(policy('localhost', allowed).refusal('localhost:1', origin) === undefined).toBe(passes);
});
