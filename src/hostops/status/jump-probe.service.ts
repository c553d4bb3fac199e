import { Injectable } from '@nestjs/common';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { Settings } from '../../config/settings';
import type { ResolvedHost } from '../ssh/host';
import type { Route } from '../ssh/host-directory.service';
import type { RunResult } from '../ssh/processes.service';
import { runtimeDirectory, SOCKET_NAME_BYTES } from '../ssh/runtime-directory';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments, forwardArguments } from '../ssh/ssh-options';
import { jumpScript, readAnswers } from './jump-script';
import { AVAILABLE, endpointOf, noAnswer, unavailable, unknown, type Verdict } from './verdict';

const PARALLEL_FORWARDS = 128;

/** Asks a jump host which of the hosts behind it answer, with one login for them all. */
@Injectable()
export class JumpProbe {
  private readonly forwards = pLimit(PARALLEL_FORWARDS);

  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
  ) {}

  probe(jump: Route, targets: ResolvedHost[], signal: AbortSignal): Promise<Verdict[]> {
    return this.settings.hostops.jumpProbe === 'script'
      ? this.byScript(jump, targets, signal)
      : this.byForwarding(jump, targets, signal);
  }

  private async byScript(
    jump: Route,
    targets: ResolvedHost[],
    signal: AbortSignal,
  ): Promise<Verdict[]> {
    const { jumpSeconds, connectSeconds } = this.settings.hostops;
    const args = [...this.ssh.routeArguments(jump, { fresh: true }), 'bash -s'];
    const result = await this.ssh.run('ssh', args, {
      timeoutSeconds: jumpSeconds + connectSeconds,
      stdin: jumpScript(targets, connectSeconds),
      signal,
    });
    const answers = readAnswers(result.stdout, targets.length);
    return targets.map((target, index) => {
      const answer = answers[index];
      if (answer === 'open') return AVAILABLE;
      if (answer === 'closed') return cannotReach(jump, target);
      if (answer === 'silent') {
        return noAnswer(endpointOf(target), 'HOSTOPS_MCP_CONNECT_TIMEOUT', connectSeconds);
      }
      if (result.timedOut || result.code === 255) return this.loginFailure(jump, result);
      return unknown(
        `The jump host ${nameOf(jump)} did not run the probe, which needs bash. Use check_hosts with deep, or set HOSTOPS_MCP_JUMP_PROBE=forward.`,
      );
    });
  }

  /** A login for each target would run into sshd's MaxStartups, so they share a master of their own. */
  private async byForwarding(
    jump: Route,
    targets: ResolvedHost[],
    signal: AbortSignal,
  ): Promise<Verdict[]> {
    const timeoutSeconds = this.settings.hostops.jumpSeconds;
    const socket = join(runtimeDirectory(), randomBytes(SOCKET_NAME_BYTES / 2).toString('hex'));
    const run = (extra: string[], abort?: AbortSignal): Promise<RunResult> => {
      const args = this.ssh.routeArguments(jump, { fresh: true, extra: ['-S', socket, ...extra] });
      return this.ssh.run('ssh', args, { timeoutSeconds, signal: abort });
    };
    const master = ['ControlMaster=yes', `ControlPersist=${Math.ceil(timeoutSeconds)}`];
    const login = await run(['-fN', ...asArguments(master)], signal);
    if (login.code !== 0) return targets.map(() => this.loginFailure(jump, login));

    const forward = async (target: ResolvedHost): Promise<Verdict> => {
      const result = await run([...forwardArguments(target), '-o', 'LogLevel=DEBUG2'], signal);
      // Only ssh's debug output tells a quiet connection from one that was never made.
      const opened = result.stdout !== '' || /master session id|open confirm/.test(result.stderr);
      if (opened) return AVAILABLE;
      return result.timedOut
        ? noAnswer(endpointOf(target), 'HOSTOPS_MCP_JUMP_TIMEOUT', timeoutSeconds)
        : cannotReach(jump, target);
    };
    try {
      return await Promise.all(targets.map((target) => this.forwards(() => forward(target))));
    } finally {
      await run(['-O', 'exit']);
    }
  }

  private loginFailure(jump: Route, { timedOut, stderr }: RunResult): Verdict {
    const name = `the jump host ${nameOf(jump)}`;
    return timedOut
      ? noAnswer(name, 'HOSTOPS_MCP_JUMP_TIMEOUT', this.settings.hostops.jumpSeconds)
      : unavailable(`No login on ${name}. ${explainSshFailure(nameOf(jump), stderr)}`);
  }
}

function nameOf(route: Route): string {
  return route.at(-1)?.host.alias ?? '';
}

function cannotReach(jump: Route, target: ResolvedHost): Verdict {
  return unavailable(`The jump host ${nameOf(jump)} cannot connect to ${endpointOf(target)}.`);
}
