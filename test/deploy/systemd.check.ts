// npm run test:deploy. The production guide as written, with the real unit, under a systemd in a container.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { BASE_IMAGE } from '../docker/deployment';
import { readGuide, stepsOf } from '../docs/guide';
import { matchOutput } from '../docs/output';
import { eventually } from '../support/eventually';
import { buildImage, FIRST_ID, IMAGE, podman, tryPodman, USER_NAMESPACE } from './podman';
import { itRunsEveryKindOfUpload, type Shell, startSlowCall } from './workloads';

const NAME = 'deploy-check-systemd';
const HOME = '/var/lib/mcp-box';
const GUIDE = readGuide('production.md').replaceAll(/ skip="[^"]*"/g, '');

// What the guide's reader has: Debian, Node, a certificate and an SSH host. The guide's packages are
// installed here too, where the build's cache keeps them.
const DOCKERFILE = `FROM ${BASE_IMAGE}
ENV DEBIAN_FRONTEND=noninteractive
RUN apt-get update \\
  && apt-get install -y --no-install-recommends dbus openssh-server openssl systemd \\
  && ${/apt-get install .*/.exec(GUIDE)![0]} \\
  && openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=box.example.com \\
    -keyout /etc/ssl/private/box.key -out /etc/ssl/box.crt
COPY --from=${IMAGE} /app/server /root/package
CMD ["/lib/systemd/systemd"]
`;

const COLLECTOR = `require('http').createServer((request, reply) => {
  request.on('data', (bytes) => require('fs').appendFileSync('/root/spans', bytes));
  request.on('end', () => reply.end());
}).listen(4318, 'localhost');`;

const BACKWARDS = `import os

@mcp.tool
def backwards() -> str:
    return os.environ["TOKEN"][::-1]
`;

const asRoot: Shell = (script, input) => podman(['exec', '-i', NAME, 'sh', '-ec', script], input);
const asService: Shell = (script, input) => {
  const account = ['sudo', '-u', 'mcp-box', `MCP_BOX_HOME=${HOME}`];
  return podman(['exec', '-i', '-w', '/etc/mcp-box', NAME, ...account, 'sh', '-ec', script], input);
};
const property = (name: string) => asRoot(`systemctl show --value --property ${name} mcp-box`);
const untilServing = () => eventually(() => asService('mcp-box ls'), 90_000);

/** In the directory that the last one ended in, as in one terminal. */
function typed(command: string, input?: string) {
  const script = `export CURL_CA_BUNDLE=/etc/ssl/box.crt; cd "$(cat /root/cwd)"; exec 2>&1
    ${command}
    pwd >/root/cwd`;
  return asRoot(script, input);
}

beforeAll(async () => {
  buildImage();
  podman(['build', '--tag', NAME, '-'], DOCKERFILE);
  // systemd needs these rights to confine a unit. In the user namespace they reach nothing outside.
  const options = ['unmask=ALL', 'seccomp=unconfined', 'apparmor=unconfined'];
  const rights = ['--cap-add=ALL', ...options.map((option) => `--security-opt=${option}`)];
  const machine = ['--systemd=always', '--add-host=box.example.com:127.0.0.1', ...USER_NAMESPACE];
  const id = podman(['create', '--tty', '--name', NAME, ...machine, ...rights, NAME]);
  podman(['init', NAME]);
  // With cgroups v1, podman does not give a container in a user namespace its own cgroup.
  const cgroup = `/sys/fs/cgroup/systemd/libpod_parent/libpod-${id}`;
  if (existsSync(cgroup)) execFileSync('chown', ['-R', `${FIRST_ID}:${FIRST_ID}`, cgroup]);
  podman(['start', NAME]);
  await eventually(() => asRoot('systemctl is-active multi-user.target'), 90_000);

  asRoot(`cd /root/package && npm pkg set --json bundleDependencies=true
    tar -C /root -czf ${/\S+\.tgz/.exec(GUIDE)![0]} package
    pwd >/root/cwd`);
  // For a machine whose packages come through a proxy.
  asRoot(
    `env | grep -E '^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE)=' | xargs -r systemctl set-environment`,
  );
});

afterAll(() => void tryPodman(['rm', '--force', '--time=0', NAME]));

function follow(markdown: string) {
  for (const step of stepsOf(markdown)) {
    if (step.type === 'file') typed(`cat >${step.path}`, step.text);
    else {
      const printed = typed(step.command);
      if (!matchOutput(step.output, printed)) expect(printed).toBe(step.output);
    }
  }
}

const section = (title: string) => GUIDE.split(/^## /m).find((text) => text.startsWith(title))!;

it('follows the guide', () => {
  follow(GUIDE);
  expect(asService('mcp-box doctor')).toContain('PostgreSQL');
});

it('confines the server', () => {
  const proc = `/proc/${property('MainPID')}`;
  const status = asRoot(`cat ${proc}/status`);
  expect(status).toMatch(/^CapBnd:\t0+$/m);
  expect(status).toMatch(/^NoNewPrivs:\t1$/m);
  expect(status).toMatch(/^Seccomp:\t2$/m);
  const mounts = asRoot(`cat ${proc}/mountinfo`);
  expect(mounts).toMatch(/ \/ \/ ro,/);
  expect(mounts).toMatch(/inaccessible\S* \/home /);
  expect(mounts).toContain('hidepid=invisible');
});

it('logs to the journal, without the admin key or a sign-in link', () => {
  const journal = asRoot('journalctl --unit mcp-box');
  expect(journal).toContain('[Box] Stopping');
  expect(journal).not.toContain(asRoot(`cat ${HOME}/config/admin.key`));
  expect(journal).not.toContain('signs you in');
});

itRunsEveryKindOfUpload(asService);

it('runs a command on an SSH host', () => {
  const key = asService(`ssh-keygen -qN '' -t ed25519 -f ~/.ssh/id_ed25519 && cat ~/.ssh/*.pub`);
  asRoot(`useradd -mp '*' lab && mkdir ~lab/.ssh && cat >~lab/.ssh/authorized_keys`, key);
  asService('mcp-box call add_host alias=lab hostname=127.0.0.1 user=lab');
  asService('mcp-box call trust_host target=lab');
  const { stdout } = JSON.parse(asService('mcp-box call run host=lab command=whoami'));
  expect(stdout).toBe('lab\n');
});

it('sends the span of a call to the collector', async () => {
  asRoot(
    `cat >/root/collector.js && systemd-run --unit collector node /root/collector.js`,
    COLLECTOR,
  );
  asService('mcp-box call mean');
  await eventually(() => expect(asRoot('cat /root/spans')).toContain('tools/call mean'), 30_000);
});

it('restores a backup into a new database and a new home', async () => {
  asService('mcp-box secrets set TOKEN', 'a-stored-secret');
  asService('mcp-box add - --name backwards --policy secrets=TOKEN', BACKWARDS);
  follow(section('Back up'));
  const state = `mcp-box ls --tools; cat ${HOME}/config/admin.key`;
  const before = asService(state);
  asRoot(`systemctl stop mcp-box && sudo -u postgres dropdb mcp-box && mv ${HOME} /root/lost`);
  typed(/sudo -u postgres createdb .*/.exec(GUIDE)![0]);
  follow(section('Start it'));
  expect(asService('mcp-box ls')).not.toContain('mean');

  asRoot(`cp /root/lost/backup.tar.gz ${HOME}`);
  follow(section('Restore'));
  await untilServing();
  expect(asService('mcp-box call mean')).toContain('1.5');
  expect(asService('mcp-box call run host=lab command=whoami')).toContain('lab');
  expect(asService('mcp-box call backwards')).toBe('terces-derots-a');
  expect(asService(state)).toBe(before);
});

it('starts the server again after it is killed', async () => {
  asRoot('systemctl kill --kill-whom=main --signal=KILL mcp-box');
  await eventually(() => expect(property('NRestarts')).toBe('1'));
  await untilServing();
  expect(asService('mcp-box call mean')).toContain('1.5');
});

it('lets a running call finish when it stops', async () => {
  startSlowCall(asService, '/tmp/answer');
  asRoot('systemctl stop mcp-box');
  await eventually(() => expect(asRoot('cat /tmp/answer')).toContain('finished'));
  expect([property('Result'), property('ExecMainStatus')]).toEqual(['success', '0']);
});
