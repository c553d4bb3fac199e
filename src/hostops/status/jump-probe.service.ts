import { Injectable } from '@nestjs/common';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { Settings } from '../../config/settings';
import { quote } from '../shell/quote';
import { shCommand } from '../shell/sh-command';
import type { ResolvedHost } from '../ssh/host';
import type { Route } from '../ssh/host-directory.service';
import { Logins } from '../ssh/logins.service';
import type { RunResult } from '../ssh/processes.service';
import { runtimeDirectory, SOCKET_NAME_BYTES } from '../ssh/runtime-directory';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments, forwardArguments } from '../ssh/ssh-options';
import { jumpScript, readAnswers } from './jump-script';
import { AVAILABLE, endpointOf, noAnswer, unavailable, unknown, type Verdict } from './verdict';

const PARALLEL_FORWARDS = 128;
/** The script is an argument, since a start-up file could take it from stdin, and so is limited. */
const TARGETS_A_SCRIPT = 400;

/** Asks a jump host which of the hosts behind it answer, with one login for them all. */
@Injectable()
export class JumpProbe {
  private readonly forwards = pLimit(PARALLEL_FORWARDS);

  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly logins: Logins,
  ) {}

  async probe(jump: Route, targets: ResolvedHost[], signal: AbortSignal): Promise<Verdict[]> {
    if (this.settings.hostops.jumpProbe !== 'script')
      return this.byForwarding(jump, targets, signal);
    const batches: Promise<Verdict[]>[] = [];
    for (let at = 0; at < targets.length; at += TARGETS_A_SCRIPT) {
      batches.push(this.byScript(jump, targets.slice(at, at + TARGETS_A_SCRIPT), signal));
    }
    return (await Promise.all(batches)).flat();
  }

  private async byScript(
    jump: Route,
    targets: ResolvedHost[],
    signal: AbortSignal,
  ): Promise<Verdict[]> {
    const { jumpSeconds, connectSeconds } = this.settings.hostops;
    const command = shCommand(`exec bash --norc -c ${quote(jumpScript(targets, connectSeconds))}`);
    const args = [...this.ssh.routeArguments(jump, { fresh: true }), command];
    const result = await this.logins.run(jump, args, {
      timeoutSeconds: jumpSeconds + connectSeconds,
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
        `The jump host ${nameOf(jump)} did not run the probe, which needs bash and an unrestricted login. Use check_hosts with deep, or set HOSTOPS_MCP_JUMP_PROBE=forward.`,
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
    const argumentsWith = (extra: string[]): string[] =>
      this.ssh.routeArguments(jump, { fresh: true, extra: ['-S', socket, ...extra] });
    const run = (extra: string[], abort?: AbortSignal): Promise<RunResult> =>
      this.ssh.run('ssh', argumentsWith(extra), { timeoutSeconds, signal: abort });
    const master = ['ControlMaster=yes', `ControlPersist=${Math.ceil(timeoutSeconds)}`];
    const loginArguments = argumentsWith(['-fN', ...asArguments(master)]);
    const login = await this.logins.run(jump, loginArguments, { timeoutSeconds, signal });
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
