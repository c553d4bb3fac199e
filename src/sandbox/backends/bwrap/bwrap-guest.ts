import type { ChildProcess } from 'node:child_process';
import { Server } from 'node:net';
import type { NetworkFailures } from '../../egress/network-failures';
import type { Usage, WorkerMemory } from '../../program';
import { SupervisedGuest } from '../supervised-guest';
import type { SandboxNetwork } from './sandbox-network';

/** The labels with which box_start/egress.py hands over its sockets. */
const LISTENERS = { proxy: 0, forks: 1 };
/** The network's agent runs outside the sandbox, where the supervisor does not see it. */
const AGENT_BYTES = 5 * 1024 * 1024;

/** A guest in a sandbox, with the listening sockets that it opens there for the server. */
export class BwrapGuest extends SupervisedGuest {
  /** Each resolves to nothing if the guest ends without opening it. */
  readonly proxyListener: Promise<Server | undefined>;
  readonly forksListener: Promise<Server | undefined>;
  readonly networkFailures: NetworkFailures;

  constructor(
    child: ChildProcess,
    memory: WorkerMemory,
    private readonly network: SandboxNetwork,
  ) {
    super(child, memory);
    this.networkFailures = network.failures;
    void this.ended.then(() => network.close());
    this.proxyListener = listenerOf(child, LISTENERS.proxy);
    this.forksListener = listenerOf(child, LISTENERS.forks);
    void Promise.all([this.forksListener, this.ended]).then(([listener]) => listener?.close());
  }

  expectCalls(count: number): void {
    this.network.expectCalls(count);
  }

  override async measure(): Promise<Usage | undefined> {
    const usage = await super.measure();
    return usage && { ...usage, bytes: usage.bytes + AGENT_BYTES };
  }
}

function listenerOf(child: ChildProcess, label: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    child.on('message', (message, handle) => {
      if (message === label && handle instanceof Server) resolve(handle);
    });
    child.once('exit', () => resolve(undefined));
  });
}
