import { ToolFailure } from '../../../common/tool-error';
import type { StreamName } from '../../remote/remote-command';
import { failed, type JobState, RUNNING } from '../job';
import type { OutputWindow } from '../job-output';

/** The prefix of our scripts' output lines, which separates them from a login script's output. */
export const TAG = 'mcp-box-job';

/** What a script on the host said of a job: a value for each name. */
export type Report = ReadonlyMap<string, string>;

export function parseReport(text: string): Report {
  const lines = text.matchAll(new RegExp(`${TAG} (\\w+) ?(.*)`, 'g'));
  return new Map([...lines].map(([, name = '', value = '']) => [name, value.trim()]));
}

export function stateIn(report: Report): JobState {
  const killed = report.get('killed');
  const exit = report.get('exit');
  if (report.has('missing')) {
    return failed(
      "The job's files are not on the host: they were removed, or the alias now leads elsewhere.",
    );
  }
  const error = report.has('unwritable')
    ? 'The host could not store all output. Is its disk full?'
    : '';
  if (exit) return { ...RUNNING, status: 'done', exitCode: Number(exit), error };
  if (killed === 'confirmed') return { ...RUNNING, status: 'killed', endConfirmed: true };
  // A job that withstood a kill still runs, and can be killed again.
  if (report.has('alive'))
    return { ...RUNNING, error, endConfirmed: killed === undefined ? null : false };
  if (killed !== undefined) return { ...RUNNING, status: 'killed', endConfirmed: false };
  return failed(
    "The job's process vanished and left no exit code: the host restarted, or something else ended it.",
  );
}

export function windowIn(report: Report, stream: StreamName): OutputWindow {
  if (report.has('missing'))
    return { start: 0, bytes: Buffer.alloc(0), total: 0, gap: { from: 0, to: 0 } };
  const fields = /^(\d+) (\d+) (\d+) (\d+) ?([\da-f]*)$/.exec(report.get(stream) ?? '');
  if (!fields) throw new ToolFailure(`The host could not read the job's ${stream}. Try again.`);
  const [, start, total, from, to, hex = ''] = fields;
  return {
    start: Number(start),
    bytes: Buffer.from(hex, 'hex'),
    total: Number(total),
    gap: { from: Number(from), to: Number(to) },
  };
}
