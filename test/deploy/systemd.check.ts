// npm run test:deploy. The real unit, under a systemd that runs in a container.
import { eventually } from '../support/eventually';
import { buildImage, IMAGE, podman, tryPodman, USER_NAMESPACE } from './podman';
import { itRunsEveryKindOfUpload, type Shell, startSlowCall } from './workloads';

const NAME = 'deploy-check-systemd';
const HOME = '/var/lib/mcp-box';

// The image's own account makes way for the one of mcp-box.conf.
const DOCKERFILE = `FROM ${IMAGE}
USER root
RUN sed -i /^mcp-box:/d /etc/passwd && apt-get update && DEBIAN_FRONTEND=noninteractive \\
  apt-get install -y --no-install-recommends openssh-server postgresql systemd
ENTRYPOINT ["/lib/systemd/systemd"]
CMD []
`;

const asRoot: Shell = (script, input) => podman(['exec', '-i', NAME, 'sh', '-ec', script], input);
const asService: Shell = (script, input) => {
  const account = ['runuser', '-u', 'mcp-box', '--', 'env', `MCP_BOX_HOME=${HOME}`];
  return podman(['exec', '-i', '-w', '/', NAME, ...account, 'sh', '-ec', script], input);
};
const property = (name: string) => asRoot(`systemctl show --value --property ${name} mcp-box`);
const untilServing = () => eventually(() => asService('mcp-box ls'), 90_000);

beforeAll(async () => {
  buildImage();
  podman(['build', '--tag', NAME, '-'], DOCKERFILE);
  // systemd needs these rights to confine a unit. In the user namespace they reach nothing outside.
  const options = ['unmask=ALL', 'seccomp=unconfined', 'apparmor=unconfined'];
  const rights = ['--cap-add=ALL', ...options.map((option) => `--security-opt=${option}`)];
  podman(['run', '-dt', '--name', NAME, '--systemd=always', ...USER_NAMESPACE, ...rights, NAME]);
  await eventually(() => asRoot('pg_isready'), 90_000);

  for (const [file, directory] of [
    ['mcp-box.service', '/etc/systemd/system/'],
    ['mcp-box.conf', '/etc/sysusers.d/'],
  ]) {
    asRoot(`mkdir -p ${directory}`);
    podman(['cp', `deploy/systemd/${file}`, `${NAME}:${directory}`]);
  }
  asRoot(`systemd-sysusers
    runuser -u postgres -- createuser mcp-box
    runuser -u postgres -- createdb --owner mcp-box mcp-box
    mkdir /etc/mcp-box
    printf '%s\\n' DB_HOST=/run/postgresql DB_USER=mcp-box >/etc/mcp-box/.env
    env | grep -E '^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE)=' >>/etc/mcp-box/.env || true
    systemctl enable --now mcp-box`);
  await untilServing();
});

afterAll(() => void tryPodman(['rm', '--force', '--time=0', NAME]));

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
  expect(journal).toContain('GET /api/v1/tools');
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

it('starts the server again after it is killed', async () => {
  asRoot(`kill -KILL ${property('MainPID')}`);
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
