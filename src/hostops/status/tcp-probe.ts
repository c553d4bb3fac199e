import { connect, isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ResolvedHost } from '../ssh/host';
import {
  AVAILABLE,
  endpointOf,
  noAnswer,
  type ProbeResult,
  unavailable,
  unknown,
} from './probe-result';

/** A route that is just coming up, as a VPN's or a sleeping neighbour's, fails like this at first. */
const WORTH_RETRYING = new Set(['EHOSTUNREACH', 'ENETUNREACH']);
const RETRY_EVERY_MS = 250;
const RETRY_FOR_MS = 2500;
const LOOKUP_MS = 10_000;
const FAMILIES: Record<string, number> = { inet: 4, inet6: 6 };

/** Whether the host's port accepts a connection. */
export async function probeTcp(host: ResolvedHost, seconds: number): Promise<ProbeResult> {
  const deadline = performance.now() + RETRY_FOR_MS;
  let outcome = await attempt(host, seconds);
  while (WORTH_RETRYING.has(outcome) && performance.now() < deadline) {
    await sleep(RETRY_EVERY_MS);
    outcome = await attempt(host, seconds);
  }
  return tcpResult(outcome, endpointOf(host), seconds);
}

/** The outcome is `open`, `silent`, `unresolved`, or an error's code. */
export function tcpResult(outcome: string, endpoint: string, seconds: number): ProbeResult {
  switch (outcome) {
    case 'open':
      return AVAILABLE;
    case 'silent':
    case 'ETIMEDOUT':
      return noAnswer(endpoint, 'HOSTOPS_MCP_CONNECT_TIMEOUT', seconds);
    case 'ECONNREFUSED':
      return unavailable(`${endpoint} refused the connection.`);
    case 'EHOSTUNREACH':
    case 'ENETUNREACH':
      return unavailable(`There is no route to ${endpoint}.`);
    case 'ENOTFOUND':
      return unavailable(`DNS does not know the name of ${endpoint}.`);
    case 'EAI_AGAIN':
    case 'unresolved':
      return unavailable(`DNS gave no answer for ${endpoint}.`);
    case 'EMFILE':
    case 'ENFILE':
      return unknown('MCP Box ran out of file descriptors. Raise its ulimit -n.');
    default:
      return unavailable(`Cannot connect to ${endpoint}: ${outcome}.`);
  }
}

function attempt({ hostname, port, options }: ResolvedHost, seconds: number): Promise<string> {
  return new Promise((resolve) => {
    const bound = options.get('bindaddress') ?? '';
    const socket = connect({
      host: hostname,
      port,
      family: FAMILIES[options.get('addressfamily') ?? ''],
      localAddress: isIP(bound) ? bound : undefined,
    });
    let timer: NodeJS.Timeout | undefined;
    const finish = (outcome: string): void => {
      clearTimeout(timer);
      socket.destroy();
      resolve(outcome);
    };
    const allow = (milliseconds: number, outcome: string): void => {
      clearTimeout(timer);
      // After a stall timers run before sockets are polled, so an answer that has come goes first.
      timer = setTimeout(() => setImmediate(finish, outcome), milliseconds);
    };
    // Lookups queue for a few threads, and that wait says nothing about the host.
    if (isIP(hostname)) allow(seconds * 1000, 'silent');
    else allow(LOOKUP_MS, 'unresolved');
    socket.once('lookup', () => socket.destroyed || allow(seconds * 1000, 'silent'));
    socket.once('connect', () => finish('open'));
    socket.on('error', (error: NodeJS.ErrnoException) => finish(error.code ?? error.message));
  });
}
