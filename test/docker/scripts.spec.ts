import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';

// With no engine to find, so that a script which fails to refuse can touch no deployment.
const env = { ...process.env, DOCKER_HOST: 'unix:///dev/null', MCP_BOX_UID: '0' };

it.each([
  ['start.sh --shh', 'Unknown arguments: --shh'],
  ['start.sh --ssh', 'does not run as root'],
  ['start.sh', 'Docker'],
  ['stop.sh --volumes', 'Unknown arguments: --volumes'],
  ['manage-volumes.sh', 'Usage'],
  ['manage-volumes.sh restore --yes', 'Usage'],
  ['manage-volumes.sh clean mcp-box-logs --yes', 'Usage'],
  ['manage-volumes.sh list', 'Docker'],
])('refuses %s', (line, message) => {
  const [script, ...args] = line.split(' ');
  const path = resolve(__dirname, '../../scripts/docker', script!);
  expect(spawnSync(path, args, { env, encoding: 'utf8' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});
