import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { Settings } from '../../config/settings';
import { quote, shCommand } from '../shell/quote';
import { endpointOf, type Host, type Route } from '../ssh/host';
import type { RunResult } from '../ssh/processes.service';
import { runtimeDirectory, SOCKET_NAME_BYTES } from '../../common/runtime-directory';
import { SshClient } from '../ssh/ssh-client.service';
import { diagnoseSshFailure } from '../ssh/ssh-failure';
import { asArguments, forwardArguments } from '../ssh/ssh-options';
import { AVAILABLE, noAnswer, type ProbeResult, unavailable, unknown } from './probe-result';

const PARALLEL_FORWARDS = 128;
/** The script is an argument, since a start-up file could take it from stdin, and so is limited. */
const TARGETS_PER_SCRIPT = 400;

/** Asks a jump host which of the hosts behind it answer, with one login for them all. */
@Injectable()
export class JumpProbe {
  private readonly forwards = pLimit(PARALLEL_FORWARDS);

  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
  ) {}

  async probe(jump: Route, hosts: Host[], signal: AbortSignal): Promise<ProbeResult[]> {
    if (this.settings.hostops.jumpProbe !== 'script') return this.byForward(jump, hosts, signal);
    const batches: Promise<ProbeResult[]>[] = [];
    for (let at = 0; at < hosts.length; at += TARGETS_PER_SCRIPT) {
      batches.push(this.byScript(jump, hosts.slice(at, at + TARGETS_PER_SCRIPT), signal));
    }
    return (await Promise.all(batches)).flat();
  }

  private async byScript(jump: Route, hosts: Host[], signal: AbortSignal): Promise<ProbeResult[]> {
    const { jumpSeconds, connectSeconds } = this.settings.hostops;
    const command = shCommand(`exec bash --norc -c ${quote(jumpScript(hosts, connectSeconds))}`);
    const timeoutSeconds = jumpSeconds + connectSeconds;
    const result = await this.ssh.runFresh(jump, [command], { timeoutSeconds, signal });
    const answers = readAnswers(result.stdout, hosts.length);
    return hosts.map((target, index) => {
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
  private async byForward(jump: Route, hosts: Host[], signal: AbortSignal): Promise<ProbeResult[]> {
    const timeoutSeconds = this.settings.hostops.jumpSeconds;
    const socket = join(runtimeDirectory(), randomBytes(SOCKET_NAME_BYTES / 2).toString('hex'));
    const run = (more: string[], abort?: AbortSignal): Promise<RunResult> => {
      const args = this.ssh.routeArguments(jump, { fresh: true, extra: ['-S', socket, ...more] });
      return this.ssh.run('ssh', args, { timeoutSeconds, signal: abort });
    };
    const master = ['ControlMaster=yes', `ControlPersist=${Math.ceil(timeoutSeconds)}`];
    const extra = ['-S', socket, '-fN', ...asArguments(master)];
    const login = await this.ssh.runFresh(jump, [], { extra, timeoutSeconds, signal });
    if (login.code !== 0) return hosts.map(() => this.loginFailure(jump, login));

    const forward = async (target: Host): Promise<ProbeResult> => {
      const result = await run([...forwardArguments(target), '-o', 'LogLevel=DEBUG2'], signal);
      // Only ssh's debug output tells a quiet connection from one that was never made.
      const opened = result.stdout !== '' || /master session id|open confirm/.test(result.stderr);
      if (opened) return AVAILABLE;
      return result.timedOut
        ? noAnswer(endpointOf(target), 'HOSTOPS_MCP_JUMP_TIMEOUT', timeoutSeconds)
        : cannotReach(jump, target);
    };
    return this.forwards.map(hosts, forward).finally(() => run(['-O', 'exit']));
  }

  private loginFailure(jump: Route, { timedOut, stderr }: RunResult): ProbeResult {
    const name = `the jump host ${nameOf(jump)}`;
    if (timedOut) {
      const { jumpSeconds } = this.settings.hostops;
      return { ...noAnswer(name, 'HOSTOPS_MCP_JUMP_TIMEOUT', jumpSeconds), at_jump: true };
    }
    const { detail, cause } = diagnoseSshFailure(nameOf(jump), stderr);
    return { ...unavailable(`No login on ${name}. ${detail}`, cause), at_jump: true };
  }
}

function nameOf(route: Route): string {
  return route.at(-1)?.host.alias ?? '';
}

function cannotReach(jump: Route, target: Host): ProbeResult {
  return unavailable(
    `The jump host ${nameOf(jump)} cannot connect to ${endpointOf(target)}.`,
    'jump_cannot_reach',
  );
}

const POLLS_PER_SECOND = 10;

type Answer = 'open' | 'closed' | 'silent';

/** Bash that tries all the targets at once. It does without `timeout`, which BSD and macOS lack. */
function jumpScript(hosts: readonly Host[], seconds: number): string {
  return [
    'probe() { if true 3<>"/dev/tcp/$2/$3"; then echo "probe $1 open"; else echo "probe $1 closed"; fi; }',
    ...hosts.map(
      ({ hostname, port }, index) => `probe ${index} ${quote(hostname)} ${port} 2>/dev/null &`,
    ),
    `for ((polls = ${Math.ceil(seconds * POLLS_PER_SECOND)}; polls > 0; polls--)); do`,
    `  [ -n "$(jobs -pr)" ] || break; sleep ${1 / POLLS_PER_SECOND}`,
    'done',
    'kill $(jobs -pr) 2>/dev/null',
    'echo "probe end"',
    '',
  ].join('\n');
}

/** One for each target; undefined where the script did not get far enough to tell. */
export function readAnswers(output: string, count: number): (Answer | undefined)[] {
  const ended = /probe end$/m.test(output);
  const answers = new Array<Answer | undefined>(count).fill(ended ? 'silent' : undefined);
  for (const [, index, answer] of output.matchAll(/probe (\d+) (open|closed)$/gm)) {
    if (Number(index) < count) answers[Number(index)] = answer as Answer;
  }
  return answers;
}
