import { TRY_PASSWORD_ON_INPUT } from '../../shell/askpass';
import { endTreeFunction } from '../../shell/process-tree';
import { quote } from '../../shell/quote';
import type { PerStream } from '../job';
import type { JobRecord } from './job-record';
import { TAG } from './job-report';
import { readWindowFunction } from './output-scripts';

/**
 * Starts every script. A job's supervisor and its leader have its id among their arguments, which
 * tells them from a stranger that was given the same process id.
 */
export const prelude = ({ id }: JobRecord, secret = ''): string => `
unset id dir secret
id=${id} secret=${quote(secret)}
dir=$HOME/.local/state/mcp-box/jobs/$id
say() { printf '%s\\n' "${TAG} $*"; }
ours() {
  read -r pid <"$dir/$1" || return
  case $(tr '\\000' ' ' <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid") in
    *"${TAG}-$id"*) ;;
    *) false ;;
  esac
} 2>/dev/null
alive() { ours supervisor || ours leader; }
`;

// Life is tested first: a job that ends in between has then left its exit code.
const REPORT_STATE = `
[ -d "$dir" ] || { say missing; exit; }
! alive || say alive
for name in exit killed unwritable; do
  [ ! -e "$dir/$name" ] || say $name "$(cat "$dir/$name")"
done
`;

export const inspectScript = (record: JobRecord): string => prelude(record) + REPORT_STATE;

export const readScript = (record: JobRecord, from: PerStream<number>, limit: number): string => `
${inspectScript(record)}
${readWindowFunction(record.segmentBytes, limit)}
read_window stdout ${from.stdout}
read_window stderr ${from.stderr}
`;

export const removeScript = (record: JobRecord): string => `
${prelude(record)}
if [ -e "$dir/exit" ] || ! alive; then rm -rf "$dir" && say removed; fi
${REPORT_STATE}
`;

/**
 * sudo-rs takes the end of its input for more wrong passwords, and `-n` for one too, so after one
 * refusal it is not asked again.
 */
const TRY_SECRET_ONCE = `
case $(sudo -V 2>&1) in sudo-rs*)
  ${TRY_PASSWORD_ON_INPUT} || case $said in *"try again"*) as_root() { false; } ;; esac
esac`;

export const killScript = (record: JobRecord, secret?: string): string => `
${prelude(record, secret)}
spared= watcher=
find_leader() {
  leader=none
  [ ! -s "$dir/leader" ] || read -r leader <"$dir/leader"
}
unfinished() { alive; }
${endTreeFunction(record.sudo)}
if [ ! -e "$dir/exit" ] && alive; then
  : >"$dir/killed"
  say signalled
  ${secret ? TRY_SECRET_ONCE : ''}
  ! end_tree || echo confirmed >"$dir/killed"
fi
${REPORT_STATE}
`;
