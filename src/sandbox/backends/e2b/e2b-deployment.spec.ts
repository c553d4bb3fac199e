import { readSettings } from '../../../config/settings';
import { selectBackend } from '../backends';
import { e2bDeployment, selfHostedUrl } from './e2b-deployment';

const key = { E2B_API_KEY: 'e2b_1' };
const host = { E2B_JUPYTER_HOST: 'interpreter' };

it.each([
  [{}, undefined, false],
  [{ E2B_DEBUG: 'false' }, undefined, false],
  [{ SANDBOX_MODE: 'e2b' }, undefined, true],
  [key, 'cloud', true],
  [host, 'self-hosted', true],
  [{ ...key, ...host }, 'self-hosted', true],
  [{ ...key, ...host, E2B_DEBUG: 'false' }, 'cloud', true],
  [{ ...host, E2B_DEBUG: 'false' }, 'self-hosted', true],
  [{ ...key, E2B_DEBUG: 'true' }, 'self-hosted', true],
  [{ ...key, SANDBOX_MODE: 'bwrap' }, 'cloud', false],
])('reads %j as the form %s; chosen: %s', (env, form, chosen) => {
  const settings = readSettings(env);
  expect(e2bDeployment(settings.e2b)).toBe(form);
  expect(selectBackend(settings).name).toBe(chosen ? `e2b-${form ?? 'cloud'}` : 'bwrap');
});

it.each([
  [{}, 'http://localhost:49999'],
  [{ ...host, E2B_JUPYTER_PORT: '80' }, 'http://interpreter:80'],
  [{ E2B_JUPYTER_HOST: '::1' }, 'http://[::1]:49999'],
])('finds the server of %j at %s', (env, url) => {
  expect(selfHostedUrl(readSettings(env).e2b)).toBe(url);
});

it('refuses a port in the host', () => {
  expect(() => readSettings({ E2B_JUPYTER_HOST: 'box:80' })).toThrow('goes in E2B_JUPYTER_PORT');
});
