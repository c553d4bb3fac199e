import type { OnApplicationShutdown } from '@nestjs/common';
import { z } from 'zod';
import type { Settings } from '../../../config/settings';
import { BoundedTasks } from '../../environments/bounded-tasks';
import { RUNNER_REQUIREMENT } from '../../environments/environments.service';
import { redact } from '../../environments/redact';
import { normalisePins, normaliseRequirements } from '../../environments/requirement';
import { workerMemory } from '../../limits/worker-memory';
import type { Terms } from '../../program';
import { LoadError, SandboxUnavailableError } from '../../sandbox.errors';
import { goLine, guestCommand, guestVariables } from '../guest-command';
import { type BackendStatus, type GuestProcess, SandboxBackend } from '../sandbox-backend';
import { bootstrapCell } from './bootstrap';
import { e2bForm, selfHostedUrl } from './e2b-deployment';
import { explainE2bFailure } from './e2b-errors';
import { E2bGuest } from './e2b-guest';
import { e2bStatus } from './e2b-status';
import { Kernel } from './kernel';
import { leaseContext, leaseSandbox } from './kernel-session';

const INDEX_FAILURE = /Retrying \(Retry\(|Could not fetch URL|No module named pip/;
/** `BoundedTasks` keeps the time of an install. */
const UNTIMED = { timeoutMs: 0 };

const pipFailure = z.object({ pipSaid: z.string() });
const pinList = z.array(z.string());
const guestLayout = z.object({
  python: z.string(),
  guest: z.string(),
  sitePackages: z.string(),
  scratch: z.string(),
});

/** Runs each guest in an E2B sandbox of its own, or in a context of a self-hosted server. */
export class E2bBackend extends SandboxBackend implements OnApplicationShutdown {
  readonly traits = { sharesClock: false, duplex: false };
  readonly status: BackendStatus;
  private readonly tasks: BoundedTasks;
  private readonly kernels = new Set<Kernel>();
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly resolutions = new Map<string, readonly string[]>();
  private bootstrap?: Promise<string>;

  constructor(private readonly settings: Settings) {
    super();
    this.status = e2bStatus(settings.e2b);
    this.tasks = new BoundedTasks(settings.limits.installSeconds);
  }

  async resolve(requirements: readonly string[]): Promise<readonly string[]> {
    const wanted = normaliseRequirements([...requirements, RUNNER_REQUIREMENT]);
    const key = wanted.join(', ');
    const pins =
      this.resolutions.get(key) ??
      (await this.inNewKernel(`Resolving ${key}`, async (kernel) => {
        const answer = await runPip(kernel, 'resolve', wanted);
        await kernel.close();
        return normalisePins(pinList.parse(answer));
      }));
    this.resolutions.set(key, pins);
    return pins;
  }

  async launch(pins: readonly string[], { policy, variables }: Terms): Promise<GuestProcess> {
    const wanted = normalisePins(pins);
    const memory = workerMemory(policy, this.settings.limits);
    return this.inNewKernel(`Installing ${wanted.join(', ')}`, async (kernel) => {
      const layout = guestLayout.parse(await runPip(kernel, 'install', wanted));
      await kernel.request({
        action: 'start',
        command: guestCommand(layout, { backend: 'e2b', memory: memory.bytes }),
        variables: guestVariables(layout),
        go: goLine(variables),
      });
      return new E2bGuest(kernel, memory);
    });
  }

  async onApplicationShutdown(): Promise<void> {
    this.tasks.stop();
    // A sandbox that is being created can only be killed once it has an id.
    await Promise.allSettled(this.underWay);
    await Promise.all([...this.kernels].map((kernel) => kernel.close()));
  }

  /** The kernel is closed where `work` fails or is cut short; otherwise that is left to `work`. */
  private async inNewKernel<T>(title: string, work: (kernel: Kernel) => Promise<T>): Promise<T> {
    if (this.status.problem) throw new SandboxUnavailableError(this.status.problem);
    const task = this.tasks.run({ title, TimeoutError: LoadError }, async (signal) => {
      let kernel: Kernel | undefined;
      signal.addEventListener('abort', () => void kernel?.close());
      try {
        const cell = await (this.bootstrap ??= bootstrapCell());
        kernel = await this.open();
        signal.throwIfAborted();
        await kernel.bootstrap(cell);
        return await work(kernel);
      } catch (error) {
        await kernel?.close();
        signal.throwIfAborted();
        throw this.explain(error);
      }
    });
    this.underWay.add(task);
    return task.finally(() => this.underWay.delete(task));
  }

  private async open(): Promise<Kernel> {
    const { e2b } = this.settings;
    const lease = await (e2bForm(e2b) === 'cloud' ? leaseSandbox(e2b) : leaseContext(e2b));
    const kernel: Kernel = new Kernel(lease, () => this.kernels.delete(kernel));
    this.kernels.add(kernel);
    return kernel;
  }

  private explain(error: unknown): Error {
    if (error instanceof LoadError || error instanceof SandboxUnavailableError) return error;
    const { e2b } = this.settings;
    const reason = explainE2bFailure(error);
    return new SandboxUnavailableError(
      e2bForm(e2b) === 'cloud'
        ? `Could not start an E2B sandbox: ${reason}.`
        : `Could not use the code interpreter at ${selfHostedUrl(e2b)}: ${reason}. Check that it ` +
            'runs, and check E2B_JUPYTER_HOST and E2B_JUPYTER_PORT.',
    );
  }
}

async function runPip(
  kernel: Kernel,
  action: 'resolve' | 'install',
  lines: readonly string[],
): Promise<unknown> {
  const answer = await kernel.request({ action, lines }, UNTIMED);
  const { data } = pipFailure.safeParse(answer);
  if (!data) return answer;

  const failure = `Cannot ${action} ${lines.join(', ')}`;
  const reason = redact(data.pipSaid);
  if (!INDEX_FAILURE.test(reason)) throw new LoadError(`${failure}:\n${reason}`);
  throw new SandboxUnavailableError(
    `${failure}: the package index cannot be read from the E2B sandbox. Check its network, and ` +
      `that it has pip with the right index settings.\n${reason}`,
  );
}
