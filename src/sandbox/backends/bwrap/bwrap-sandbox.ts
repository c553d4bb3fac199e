import type { Settings } from '../../../config/settings';
import { type Forward, hostsLines, proxyPortBeside } from '../../egress/forwards';
import type { PythonEnvironment } from '../../environments/environments.service';
import { workerMemory } from '../../limits/worker-memory';
import type { LaunchOptions } from '../../program';
import { guestCommand, guestVariables } from '../guest-command';
import type { Sandbox } from './bwrap-arguments';
import {
  certificateVariables,
  isWithin,
  type Mount,
  planMounts,
  pythonMounts,
  serverDirectories,
  systemMounts,
} from './mounts';

const INSIDE = { guest: '/box/guest', sitePackages: '/box/site-packages', scratch: '/tmp' };
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];

/** What one worker's sandbox is made from. Paths are the host's. */
export interface SandboxInputs {
  readonly environment: PythonEnvironment;
  readonly guestDirectory: string;
  readonly options: LaunchOptions;
  readonly forwards: readonly Forward[];
  /** Absent where `/data` is scratch. */
  readonly data?: string;
}

export function sandboxFor(inputs: SandboxInputs, { limits, paths }: Settings): Sandbox {
  const { python, pythonRoots, sitePackages } = inputs.environment;
  const { policy } = inputs.options;
  const layout = { ...INSIDE, python: clearOfData(python) };
  const moved = pythonRoots.map(clearOfData).filter((root) => !pythonRoots.includes(root));
  const proxyPort = proxyPortBeside(inputs.forwards);
  const proxy = PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${proxyPort}`] as const);
  const visible: Mount[] = [
    ...systemMounts(),
    ...pythonMounts(pythonRoots).map((mount) => ({ ...mount, path: clearOfData(mount.path) })),
    { kind: 'bind', path: INSIDE.guest, source: inputs.guestDirectory },
    { kind: 'bind', path: INSIDE.sitePackages, source: sitePackages },
  ];
  return {
    mounts: planMounts(visible, serverDirectories(paths)),
    tmpBytes: limits.workerTmpBytes,
    data: inputs.data ? { directory: inputs.data } : { bytes: policy.disk || limits.diskBytes },
    hosts: hostsLines(inputs.forwards),
    variables: {
      ...guestVariables(layout),
      ...certificateVariables(),
      // A Python that was built in place looks for its shared library by the old path.
      ...(moved.length > 0 && { LD_LIBRARY_PATH: moved.map((root) => `${root}/lib`).join(':') }),
      ...Object.fromEntries(proxy),
    },
    command: guestCommand(layout, {
      memory: workerMemory(policy, limits).bytes,
      processes: limits.workerProcesses,
      tmp: limits.workerTmpBytes,
      scratch: ['/tmp', '/dev/shm', ...(inputs.data ? [] : ['/data'])].join(':'),
      isolation: policy.isolation ?? 'warm',
      proxy_port: proxyPort,
    }),
  };
}

/** What the host keeps under its own /data is shown elsewhere: in the sandbox, that is the tool's. */
function clearOfData(path: string): string {
  return isWithin(path, '/data') ? `/box/host${path}` : path;
}
