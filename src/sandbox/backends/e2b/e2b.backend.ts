import { z } from 'zod';
import type { Settings } from '../../../config/settings';
import { BoundedTasks } from '../../environments/bounded-tasks';
import { readGuestFiles } from '../../environments/guest-files';
import { pythonPin, splitPython } from '../../environments/python-version';
import { redact } from '../../environments/redact';
import {
  normalisePins,
  normaliseRequirements,
  parseGitRequirement,
  RUNNER_REQUIREMENT,
} from '../../environments/requirement';
import {
  type GuestProcess,
  type LaunchOptions,
  type ResolveOptions,
  workerMemory,
} from '../../program';
import { LoadError, SandboxUnavailableError } from '../../sandbox.errors';
import type { BackendStatus, SandboxBackend } from '../sandbox-backend';
import { guestCommand, guestVariables, startLine } from '../supervised-guest';
import { e2bDeployment, selfHostedUrl } from './e2b-deployment';
import { explainE2bFailure } from './e2b-errors';
import { E2bGuest } from './e2b-guest';
import { type EgressRules, egressRules } from './e2b-network';
import { Kernel, openContext, openSandbox, type PipAction } from './kernel';
import { copyWheels } from './wheel-transfer';

const INDEX_FAILURE = /Retrying \(Retry\(|Could not fetch URL|No module named pip/;
/** `BoundedTasks` enforces the install timeout. */
const UNTIMED = { timeoutMs: 0 };

const pipFailure = z.object({ pipError: z.string() });
const resolution = z.object({ pins: z.array(z.string()), python: z.string().regex(/^[\d.]+$/) });
const download = z.object({ missing: z.array(z.string()) });
const guestLayout = z.object({
  python: z.string(),
  guest: z.string(),
  venv: z.string(),
  scratch: z.string(),
});

/** Runs each guest in an E2B sandbox of its own, or in a context of a self-hosted server. */
export class E2bBackend implements SandboxBackend {
  private readonly tasks: BoundedTasks;
  private readonly kernels = new Set<Kernel>();
  private readonly pending = new Set<Promise<unknown>>();
  private readonly resolutions = new Map<string, readonly string[]>();
  private guestFiles?: ReturnType<typeof readGuestFiles>;

  constructor(
    private readonly settings: Settings,
    readonly status: BackendStatus,
  ) {
    this.tasks = new BoundedTasks(settings.limits.installSeconds);
  }

  async resolve(
    requirements: readonly string[],
    options?: ResolveOptions,
  ): Promise<readonly string[]> {
    const wanted = normaliseRequirements([...requirements, RUNNER_REQUIREMENT]);
    const key = wanted.join(', ');
    const known = this.resolutions.get(key);
    if (known && !options?.fresh) return known;
    return this.inNewKernel(`Resolving ${key}`, async (kernel) => {
      const { specifier, packages } = splitPython(wanted);
      const found = resolution.parse(await runPip(kernel, 'resolve', packages));
      const pins = [...normalisePins(found.pins), ...pythonPin(specifier, found.python, true)];
      await kernel.close();
      // A branch may move.
      if (!options?.fresh && !packages.some(parseGitRequirement)) this.resolutions.set(key, pins);
      return pins;
    });
  }

  async launch(pins: readonly string[], options: LaunchOptions): Promise<GuestProcess> {
    // The sandbox has one Python.
    const wanted = splitPython(normalisePins(pins)).packages;
    const memory = workerMemory(options.policy, this.settings.limits);
    const rules = egressRules(options.policy);
    return this.inNewKernel(`Installing ${wanted.join(', ')}`, async (kernel) => {
      if (rules) await this.fetchWheelsAndRestrict(kernel, wanted, rules);
      const layout = guestLayout.parse(
        await runPip(kernel, rules ? 'installWheels' : 'install', wanted),
      );
      await kernel.request({
        action: 'start',
        command: guestCommand(layout, { memory: memory.bytes }),
        variables: guestVariables(layout),
        go: startLine(options.variables),
      });
      return new E2bGuest(kernel, memory);
    });
  }

  async close(): Promise<void> {
    this.tasks.stop();
    // A sandbox that is being created can only be killed once it has an id.
    await Promise.allSettled(this.pending);
    await Promise.all([...this.kernels].map((kernel) => kernel.close()));
  }

  /**
   * E2B lets a connection outlive a change of rules, so no package's code may run in the worker's
   * sandbox before they are set. Until then pip only downloads wheels there. What has none is built in
   * another sandbox, which gets neither the upload nor its secrets.
   */
  private async fetchWheelsAndRestrict(
    kernel: Kernel,
    pins: string[],
    rules: EgressRules,
  ): Promise<void> {
    const { missing } = download.parse(await runPip(kernel, 'download', pins));
    await kernel.restrictNetwork(rules);
    if (missing.length === 0) return;
    await this.inNewKernel(`Building ${missing.join(', ')}`, async (builder) => {
      await copyWheels(await runPip(builder, 'build', missing), builder, kernel);
      await builder.close();
    });
  }

  /** The kernel is closed where `work` fails or is cut short; otherwise that is left to `work`. */
  private async inNewKernel<T>(title: string, work: (kernel: Kernel) => Promise<T>): Promise<T> {
    if (this.status.problem) throw new SandboxUnavailableError(this.status.problem);
    const task = this.tasks.run(title, LoadError, async (signal) => {
      let kernel: Kernel | undefined;
      signal.addEventListener('abort', () => void kernel?.close());
      try {
        const files = await (this.guestFiles ??= readGuestFiles());
        kernel = await this.open();
        signal.throwIfAborted();
        await kernel.bootstrap(files);
        return await work(kernel);
      } catch (error) {
        await kernel?.close();
        signal.throwIfAborted();
        throw this.explain(error);
      }
    });
    this.pending.add(task);
    return task.finally(() => this.pending.delete(task));
  }

  private async open(): Promise<Kernel> {
    const { e2b } = this.settings;
    const session = await (e2bDeployment(e2b) === 'cloud' ? openSandbox(e2b) : openContext(e2b));
    const kernel: Kernel = new Kernel(session, () => this.kernels.delete(kernel));
    this.kernels.add(kernel);
    return kernel;
  }

  private explain(error: unknown): Error {
    if (error instanceof LoadError || error instanceof SandboxUnavailableError) return error;
    const { e2b } = this.settings;
    const reason = explainE2bFailure(error);
    return new SandboxUnavailableError(
      e2bDeployment(e2b) === 'cloud'
        ? `Could not start an E2B sandbox: ${reason}.`
        : `Could not use the code interpreter at ${selfHostedUrl(e2b)}: ${reason}. Check that it ` +
            'runs, and check E2B_JUPYTER_HOST and E2B_JUPYTER_PORT.',
    );
  }
}

async function runPip(kernel: Kernel, action: PipAction, lines: string[]): Promise<unknown> {
  const answer = await kernel.request({ action, lines }, UNTIMED);
  const { data } = pipFailure.safeParse(answer);
  if (!data) return answer;

  const failure = `Cannot ${action === 'installWheels' ? 'install' : action} ${lines.join(', ')}`;
  const reason = redact(data.pipError);
  if (!INDEX_FAILURE.test(reason)) throw new LoadError(`${failure}:\n${reason}`);
  throw new SandboxUnavailableError(
    `${failure}: the package index cannot be read from the E2B sandbox. Check its network, and ` +
      `that it has pip with the right index settings.\n${reason}`,
  );
}
