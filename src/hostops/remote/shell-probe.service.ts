import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { EXEC_SH } from '../shell/quote';
import type { Route } from '../ssh/host';
import { routeIdentity, SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure, failureKind } from '../ssh/ssh-failure';
import { LOGGED_IN, REPORT_LOGIN } from '../ssh/ssh-options';

/** `drainsInput`: a start-up file reads stdin to its end, so that nothing can be sent there. */
export type ShellKind = 'posix' | 'restricted' | 'drainsInput';

/** Harmless on a network switch. A host that only echoes it does not produce the expected answer. */
const PROBE = `${EXEC_SH} 'echo mcp-box-'\\''probe'\\'' $(wc -c)'`;
const ANSWER = /mcp-box-probe *(\d*)/;
/** More than the read-ahead of a program that reads one line. */
const BLANK_LINES = '\n'.repeat(256 * 1024);
const START_UP_SECONDS = 60;
const REMEMBER_MS = 60_000;

interface ProbeEntry {
  readonly kind: Promise<ShellKind>;
  expires: number;
  inputCheck?: Promise<boolean>;
}

/** Finds out whether a host's login can run the wrapper. Concurrent callers share one probe. */
@Injectable()
export class ShellProbe {
  private readonly entries = new Map<string, ProbeEntry>();

  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
  ) {}

  /**
   * A `posix` result is cached until `forget`, since the wrapper itself detects when it no longer
   * holds.
   */
  kindOf(route: Route): Promise<ShellKind> {
    const key = routeIdentity(route);
    const known = this.entries.get(key);
    if (known && known.expires > performance.now()) return known.kind;
    const kind = this.probe(route).then((answer) => (answer ? 'posix' : 'restricted'));
    const entry: ProbeEntry = { kind, expires: Infinity };
    this.entries.set(key, entry);
    kind.then(
      (found) => found === 'posix' || (entry.expires = performance.now() + REMEMBER_MS),
      () => this.forget(route, kind),
    );
    return kind;
  }

  /** Does nothing if a newer probe has replaced this one. */
  forget(route: Route, kind: Promise<ShellKind>): void {
    const key = routeIdentity(route);
    if (this.entries.get(key)?.kind === kind) this.entries.delete(key);
  }

  /** For a wrapper that is late: tells a start-up file that waits for the end of input from a slow one. */
  async drainsInput(route: Route): Promise<boolean> {
    const key = routeIdentity(route);
    const entry = this.entries.get(key);
    if (!entry) return false;
    if ((await entry.kind.catch(() => undefined)) === 'drainsInput') return true;
    entry.inputCheck ??= this.checkInput(route).finally(() =>
      setTimeout(() => delete entry.inputCheck, REMEMBER_MS).unref(),
    );
    return entry.inputCheck;
  }

  private async checkInput(route: Route): Promise<boolean> {
    const answer = await this.probe(route, BLANK_LINES).catch(() => null);
    if (answer?.[1] !== '0') return false;
    const expires = performance.now() + REMEMBER_MS;
    this.entries.set(routeIdentity(route), { kind: Promise.resolve('drainsInput'), expires });
    return true;
  }

  /** The answer has the number of bytes that were left of `stdin`. */
  private async probe(route: Route, stdin = ''): Promise<RegExpExecArray | null> {
    const alias = route.at(-1)?.host.alias ?? '';
    const timeoutSeconds = this.settings.hostops.loginSeconds + START_UP_SECONDS;
    const options = { stdin, timeoutSeconds };
    let result = await this.ssh.runOnce(route, [PROBE], options);
    if (result.code === 255 && failureKind(result.stderr) !== 'permanent') {
      // Only a separate login shows a jump host's error, and whether exit status 255 came from the
      // host.
      result = await this.ssh.runFresh(route, [PROBE], { ...options, extra: REPORT_LOGIN });
    }
    if (result.code === null) {
      throw new ToolFailure(`The login on ${alias} did not finish. Nothing was run.`);
    }
    if (result.code === 255 && !LOGGED_IN.test(result.stderr)) {
      throw new ToolFailure(explainSshFailure(alias, result.stderr));
    }
    return ANSWER.exec(result.stdout);
  }
}
