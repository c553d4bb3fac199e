// npm run test:deploy. No cluster runs here: podman starts two containers as the manifests describe them.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, chownSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { tempDirectory } from '../support/box';
import { eventually } from '../support/eventually';
import { buildImage, FIRST_ID, IMAGE, podman, PROFILE, ROOT } from './podman';
import { tryPodman, USER_NAMESPACE } from './podman';
import { itRunsEveryKindOfUpload, type Shell, startSlowCall } from './workloads';

const POSTGRES_IMAGE = process.env.MCP_BOX_POSTGRES_IMAGE ?? 'postgres:17';
const DATABASE = 'deploy-check-database';
const [FIRST, SECOND] = ['deploy-check-0', 'deploy-check-1'] as const;
const SECRET = {
  DATABASE_URL: 'postgresql://box@localhost/box?host=/run/postgresql',
  MCP_BOX_ADMIN_KEY: randomBytes(32).toString('hex'),
  MCP_BOX_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
};

const PATH = `${process.env.PATH}:${ROOT}/node_modules/.cache/kustomize/bin`;
const built = execFileSync('kustomize', ['build', `${ROOT}/deploy/kubernetes/bwrap`], {
  env: { PATH },
});
const objects = parseAllDocuments(String(built)).map((document) => document.toJS());
const find = (kind: string) => objects.find((object) => object.kind === kind);
const pod = find('StatefulSet').spec.template.spec;
const [container] = pod.containers;

const volumes = tempDirectory();
const socket = `--volume=${DATABASE}:/run/postgresql`;
const shellOf =
  (name: string): Shell =>
  (script, input) =>
    podman(['exec', '-i', name, 'sh', '-ec', script], input);
const [first, second] = [shellOf(FIRST), shellOf(SECOND)];

function hardening({ allowPrivilegeEscalation, readOnlyRootFilesystem, capabilities }: any) {
  return [
    `--security-opt=no-new-privileges=${!allowPrivilegeEscalation}`,
    `--read-only=${readOnlyRootFilesystem}`,
    '--read-only-tmpfs=false',
    `--cap-drop=${capabilities.drop}`,
  ];
}

/** Empty and owned by root, with the group and mode that the kubelet gives it for `fsGroup`. */
function volume(replica: string, { name, mountPath }: any) {
  const path = join(volumes, `${replica}-${name}`);
  mkdirSync(path);
  chownSync(path, FIRST_ID, FIRST_ID + pod.securityContext.fsGroup);
  chmodSync(path, 0o2775);
  return `--volume=${path}:${mountPath}`;
}

function startReplica(name: string) {
  const { securityContext, volumeMounts, resources, args } = container;
  const variables = Object.entries({ ...find('ConfigMap').data, ...SECRET });
  const options = [
    pod.hostUsers === false ? USER_NAMESPACE : [],
    securityContext.procMount === 'Unmasked' ? '--security-opt=unmask=ALL' : [],
    [`--security-opt=seccomp=${PROFILE}`, '--security-opt=apparmor=unconfined'],
    `--user=${pod.securityContext.runAsUser}:${pod.securityContext.runAsGroup}`,
    `--memory=${resources.limits.memory.replace(/i$/, '')}`,
    `--stop-timeout=${pod.terminationGracePeriodSeconds}`,
    hardening(securityContext),
    variables.map((variable) => `--env=${variable.join('=')}`),
    volumeMounts.map((mount: unknown) => volume(name, mount)),
  ];
  podman(['run', '--detach', '--name', name, socket, ...options.flat(), IMAGE, ...args]);
}

/** The kubelet names the pod's address in `Host`, and a client the Service. */
function statusOf(sh: Shell, { httpGet }: any, host = '$(hostname -i)') {
  const { containerPort } = container.ports.find(({ name }: any) => name === httpGet.port);
  const url = `http://127.0.0.1:${containerPort}${httpGet.path}`;
  const script = `http.get('${url}', { headers: { host: '${host}:${containerPort}' }, agent: false },
    (reply) => console.log(reply.resume().statusCode))`;
  return Number(sh(`node -e "${script}"`));
}

beforeAll(async () => {
  buildImage();
  chmodSync(volumes, 0o755);
  const settings = ['USER=box', 'DB=box', 'HOST_AUTH_METHOD=trust'];
  const env = settings.map((setting) => `--env=POSTGRES_${setting}`);
  podman(['run', '-d', '--name', DATABASE, '--network=none', socket, ...env, POSTGRES_IMAGE]);
  await eventually(() => shellOf(DATABASE)('pg_isready --host 127.0.0.1'), 90_000);
  [FIRST, SECOND].forEach(startReplica);
  for (const sh of [first, second]) await eventually(() => sh('mcp-box ls'), 90_000);
});

afterAll(() => {
  tryPodman(['rm', '--force', '--volumes', '--time=0', FIRST, SECOND, DATABASE]);
  tryPodman(['volume', 'rm', DATABASE]);
  rmSync(volumes, { recursive: true, force: true });
});

it("puts the profile where the pods' securityContext names it", () => {
  const { containers, volumes: hostPaths } = find('DaemonSet').spec.template.spec;
  const [{ securityContext, volumeMounts, args }] = containers;
  const onNode = (path: string) => join(volumes, path);
  mkdirSync(onNode(hostPaths[0].hostPath.path), { recursive: true });
  const mount = `--volume=${onNode(hostPaths[0].hostPath.path)}:${volumeMounts[0].mountPath}`;
  const options = [`--user=${securityContext.runAsUser}`, ...hardening(securityContext), mount];

  // It goes on to sleep for ever.
  expect(tryPodman(['run', '--rm', ...options, IMAGE, 'timeout', '3', ...args]).status).toBe(124);

  const { localhostProfile } = container.securityContext.seccompProfile;
  const installed = readFileSync(onNode(`/var/lib/kubelet/seccomp/${localhostProfile}`));
  expect(installed).toEqual(readFileSync(PROFILE));
});

it.each(['startupProbe', 'readinessProbe', 'livenessProbe'])('answers the %s', (probe) => {
  expect(statusOf(first, container[probe])).toBe(200);
});

it("answers to the Service's name, and to no other", () => {
  const { name, namespace } = find('Service').metadata;
  expect(statusOf(first, container.readinessProbe, `${name}.${namespace}.svc`)).toBe(200);
  expect(statusOf(first, container.readinessProbe, 'other.test')).toBe(403);
});

itRunsEveryKindOfUpload(first);

it('serves those uploads on the other replica', () => {
  expect(second('mcp-box call mean')).toContain('1.5');
  expect(second('mcp-box call typed')).toBe('uid 65534');
  expect(second('mcp-box call get_current_time timezone=Asia/Tokyo')).toContain('+09:00');
});

it('lets a running call finish when a replica stops, and logs no sign-in link', () => {
  startSlowCall(first, '/tmp/answer');
  podman(['stop', FIRST]);

  expect(podman(['inspect', '--format={{.State.ExitCode}}', FIRST])).toBe('0');
  const calls = second('mcp-box logs --tool slow --json');
  expect(calls).toMatch(/"outcome": ?"ok"/);
  const { stdout, stderr } = tryPodman(['logs', FIRST]);
  expect(stdout).toBe('');
  expect(stderr).toContain('Stopping');
});
