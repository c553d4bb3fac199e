import { Option } from 'commander';
import { errorSummary } from '../../common/error-summary';
import { localTime } from '../../common/local-time';
import type { AuditEntry } from '../../storage/logs/audit.repository';
import type { CallEntry } from '../../storage/logs/call-log.repository';
import type { BoxCommand, Context } from '../box-command';
import { UsageError } from '../errors';
import { parseCount, timeParser } from '../option-parsers';
import { note } from '../terminal/output';
import { indented, oneLine, safeJson } from '../terminal/plain-text';
import { paint, type Style } from '../terminal/style';

type Entry = CallEntry | AuditEntry;

interface LogsOptions extends Partial<
  Record<'tool' | 'upload' | 'outcome' | 'caller' | 'action' | 'target' | 'since' | 'until', string>
> {
  readonly follow?: boolean;
  readonly audit?: boolean;
  readonly verbose?: boolean;
  readonly lines: number;
}

const OUTCOME_STYLES: Record<CallEntry['outcome'], Style> = {
  ok: 'green',
  error: 'red',
  cancelled: 'yellow',
  refused: 'yellow',
};

export function registerLogs(program: BoxCommand): void {
  const ofCalls = (flags: string, description: string): Option =>
    new Option(flags, description).conflicts('audit');
  program
    .command('logs')
    .description('print the call log or the audit trail, oldest first')
    .addOption(new Option('-f, --follow', 'keep printing new entries').conflicts('until'))
    .option('-n, --lines <count>', 'how many recent entries to print', parseCount, 20)
    .option('-v, --verbose', "also print each call's arguments, full error and output")
    .addOption(ofCalls('--tool <name>', 'only calls of this tool'))
    .addOption(ofCalls('--upload <name>', "only calls of this upload's tools"))
    .addOption(
      ofCalls('--outcome <outcome>', 'only calls with this outcome').choices(
        Object.keys(OUTCOME_STYLES),
      ),
    )
    .option('--caller <id>', 'only what this key did')
    .option('--since <time>', 'start at this time, or this long ago, such as 15m', timeParser(-1))
    .option('--until <time>', 'end at this time, or this long ago', timeParser(-1))
    .option('--audit', 'print the audit trail, which shows who changed what')
    .option('--action <action>', 'with --audit, only this action')
    .option('--target <name>', 'with --audit, only changes to this target')
    .examples(
      'mcp-box logs -f',
      'mcp-box logs --outcome error --since 2h -v',
      'mcp-box logs --audit --target weather',
    )
    .clientAction(logs);
}

async function logs({ api, output }: Context, options: LogsOptions): Promise<void> {
  const { tool, upload, outcome, caller, action, target, since, until, audit, lines } = options;
  if (!audit && (action ?? target) !== undefined)
    throw new UsageError('--action and --target need --audit.');
  const route = audit ? '/audit' : '/calls';
  const query = { tool, upload, outcome, caller, action, target, since, until };
  const entries = options.follow
    ? api.follow<Entry>(`${route}/tail`, query, lines)
    : (await api.list<Entry>(route, query, lines)).reverse();
  if (Array.isArray(entries) && entries.length === 0 && !output.json) note('No entries.');
  for await (const entry of entries) {
    if (since && entry.time < since) continue;
    output.event(entry, () =>
      'action' in entry ? auditLine(entry) : callLines(entry, options.verbose),
    );
  }
}

function line(entry: Entry, ...parts: string[]): string {
  return [paint('dim', localTime(entry.time)), ...parts].filter(Boolean).join('  ');
}

function byWhom({ caller, caller_name }: Entry): string {
  return paint('dim', oneLine(`by ${caller_name ?? caller}`));
}

function auditLine(entry: AuditEntry): string {
  const { action, target, version, details } = entry;
  const subject = version === undefined ? target : `${target}, version ${version}`;
  return line(
    entry,
    paint('bold', oneLine(action)),
    oneLine(subject),
    byWhom(entry),
    details ? safeJson(details) : '',
  );
}

function callLines(entry: CallEntry, verbose = false): string {
  const { outcome, duration_ms, tool, error = '', output = '' } = entry;
  const summary = line(
    entry,
    paint(OUTCOME_STYLES[outcome], oneLine(outcome).padEnd(9)),
    `${Number(duration_ms).toFixed(1)} ms`.padStart(10),
    paint('bold', oneLine(tool)),
    byWhom(entry),
    verbose ? '' : oneLine(errorSummary(error)),
  );
  const details = verbose ? [safeJson(entry.arguments ?? {}), error, output] : [];
  return [summary, ...details.map((text) => indented(text, 4))].filter(Boolean).join('\n');
}
