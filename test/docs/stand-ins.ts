import { dirname, join } from 'node:path';
import { startFleet } from '../e2e/runbook-fixture';
import { MAIN } from '../support/box';
import { startIdentityProvider } from '../support/identity-provider';
import { startRemote } from '../support/remote-server';
import type { StandIns } from './run-guide';

/** By guide. One that is not listed gets only a Box. */
export const STAND_INS: Record<string, () => Promise<StandIns>> = {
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
