import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { startFleet } from '../e2e/runbook-fixture';
import { MAIN, tempDirectory } from '../support/box';
import { startIdentityProvider } from '../support/identity-provider';
import { startPostgres } from '../support/postgres';
import { startRemote } from '../support/remote-server';
import type { StandIns } from './run-guide';

/** By guide. One that is not listed gets only a Box. */
export const STAND_INS: Record<string, () => Promise<StandIns>> = {
  // test/deploy/systemd.check.ts also runs the steps that need root.
  'production.md': async () => {
    const [postgres, ssh] = [await startPostgres(), tempDirectory()];
    return {
      env: {
        DATABASE_URL: postgres.url,
        // The backup must not take this machine's SSH files.
        HOSTOPS_MCP_SSH_CONFIG_FILE: join(ssh, 'config'),
        HOSTOPS_MCP_KNOWN_HOSTS_FILE: join(ssh, 'known_hosts'),
        HOSTOPS_MCP_SECRET_DIR: ssh,
      },
      replace: { 'sudo -u mcp-box ': '', '/etc/nginx/conf.d/': '', '/var/lib/mcp-box/': '' },
      async stop() {
        await postgres.stop();
        rmSync(ssh, { recursive: true });
      },
    };
  },

  'project-with-ci.md': async () => ({
    replace: {
      '"$(npm root -g)/mcp-box/python"': join(dirname(MAIN), '..', 'python'),
    },
  }),

  'published-servers.md': async () => {
    const remote = await startRemote();
    remote.tools.splice(1);
    remote.intercept = ({ headers }, response) =>
      headers.authorization !== 'Bearer example-token' && response.writeHead(401).end();
    return {
      replace: {
        'https://tools.example.com/mcp': remote.url,
        'tools.example.com:443': remote.host,
      },
      stop: remote.stop,
    };
  },

  'runbook-with-approval.md': async () => {
    const { env, stop } = await startFleet(['staging-1', 'prod-1']);
    return { env, stop };
  },

  'team.md': async () => {
    const { issuer, stop } = await startIdentityProvider();
    return { replace: { 'https://login.example.com': issuer }, stop };
  },
};
