import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../../common/tool-error';
import { Settings } from '../../../config/settings';
import { perStream } from '../../remote/remote-command';
import { RemoteShell } from '../../remote/remote-shell.service';
import { Secrets } from '../../ssh/secrets.service';
import { JobOutput } from '../job-output';
import type { JobRecord } from './job-record.store';
import { parseReport, type Report } from './job-report';
import { killScript, launchScript } from './job-scripts';

const SCRIPT_SECONDS = 20;
/** Room for the short lines of a report, and for what a login script prints. */
const SPARE_BYTES = 64 * 1024;

/** The connection failed at a point where the job may have started. */
export class LaunchUnconfirmedError extends ToolFailure {}

type ScriptResult = { readonly report: Report; readonly failure?: Error };

/** Runs the short scripts that start, read, kill and remove a detached job on its host. */
@Injectable()
export class JobHostService {
  readonly timeoutMs: number;

  constructor(
    private readonly shell: RemoteShell,
    private readonly secrets: Secrets,
    settings: Settings,
  ) {
    this.timeoutMs = (settings.hostops.loginSeconds + SCRIPT_SECONDS) * 1000;
  }

  async launch(record: JobRecord): Promise<void> {
    const script = launchScript(record, await this.secretFor(record));
    const { report, failure } = await this.exchange(record.host, script);
    if (report.has('started')) return;
    if (failure && report.has('launching')) {
      throw new LaunchUnconfirmedError(
        `${failure.message} The job may have started: ask get_job for ${record.id}.`,
      );
    }
    throw failure ?? new ToolFailure(`Nothing was run. ${refusal(record, report)}`);
  }

  async kill(record: JobRecord): Promise<Report> {
    // With a bad secret, the user's own processes can still be killed. The result reports what
    // remains.
    const secret = await this.secretFor(record).catch(() => undefined);
    return this.ask(record, killScript(record, secret));
  }

  async ask({ host }: JobRecord, script: string, outputBytes = 0): Promise<Report> {
    const { report, failure } = await this.exchange(host, script, outputBytes);
    if (failure) throw failure;
    return report;
  }

  private async secretFor({ sudo, host }: JobRecord): Promise<string | undefined> {
    return sudo ? this.secrets.read(host) : undefined;
  }

  /** The script is sent on stdin, so no login shell parses it and no process list shows it. */
  private async exchange(host: string, script: string, outputBytes = 0): Promise<ScriptResult> {
    // Two streams, at two hex digits a byte.
    const room = outputBytes * 4 + SPARE_BYTES;
    const output = perStream(() => new JobOutput(room));
    const textOf = (stream: JobOutput): string => stream.window(0, room).bytes.toString();
    const remote = await this.shell.start({
      host,
      command: 'sh -s',
      posix: true,
      cwd: '/',
      sudo: 'false',
      // The braces keep a script that was cut short from running at all.
      stdin: Buffer.from(`{\n${script}\nexit 0\n} </dev/null\n`),
      onOutput: (stream, chunk) => output[stream].append(chunk),
    });
    const timer = setTimeout(() => void remote.terminate(), this.timeoutMs);
    const failure = await remote.ended.then(
      ({ exitCode }) => scriptFailure(host, exitCode, textOf(output.stderr)),
      (error: Error) => error,
    );
    clearTimeout(timer);
    return { report: parseReport(textOf(output.stdout)), failure };
  }
}

function scriptFailure(host: string, exitCode: number | null, stderr: string): Error | undefined {
  if (exitCode === 0) return undefined;
  if (exitCode === null) return new ToolFailure(`"${host}" did not answer in time.`);
  const said = stderr.slice(-500).trim();
  return new ToolFailure(`sh on "${host}" ended with status ${exitCode}: ${said}`);
}

function refusal({ host, cwd }: JobRecord, report: Report): string {
  const reason = report.get('reason') ?? 'it gave no answer';
  const remedy = /tty/.test(reason)
    ? 'A detached job has no terminal; start it with tty instead of detach.'
    : `Check the password in ${host}.secret.`;
  const refusals: Record<string, string> = {
    cwd: `The directory ${JSON.stringify(cwd)} cannot be entered on "${host}".`,
    'sudo-rs': `On "${host}", ${reason}.`,
    sudo: `sudo on "${host}" refused: ${reason}. ${remedy}`,
  };
  return refusals[report.get('refused') ?? ''] ?? `"${host}" cannot keep a detached job: ${reason}`;
}
