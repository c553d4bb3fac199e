import type { ChildProcess } from 'node:child_process';
import { Server } from 'node:net';
import type { EgressProxy } from '../../egress/egress-proxy';
import type { WorkerMemory } from '../../program';
import { SupervisedGuest } from '../supervised-guest';

/** The labels with which box_start/egress.py hands over its sockets. */
const LISTENERS = { proxy: 0, forks: 1 };

/** A guest in a sandbox, with the sockets that listen in there for the server. */
export class BwrapGuest extends SupervisedGuest {
  /** Each resolves to nothing if the guest ends without opening it. */
  readonly proxyListener: Promise<Server | undefined>;
  readonly forksListener: Promise<Server | undefined>;
  private proxy?: EgressProxy;

  constructor(child: ChildProcess, memory: WorkerMemory) {
    super(child, memory);
    this.proxyListener = listenerOf(child, LISTENERS.proxy);
    this.forksListener = listenerOf(child, LISTENERS.forks);
    void Promise.all([this.forksListener, this.ended]).then(([listener]) => listener?.close());
  }

  useProxy(proxy: EgressProxy): void {
    this.proxy = proxy;
    void this.ended.then(() => proxy.close());
  }

  expectCalls(count: number): void {
    this.proxy?.expectCalls(count);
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
