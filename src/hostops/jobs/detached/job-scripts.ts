import { quote } from '../../shell/quote';
import type { PerStream } from '../job';
import type { JobRecord } from './job-record';
import { TAG } from './job-report';
import { pieceFunction } from './output-scripts';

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
export const REPORT_STATE = `
[ -d "$dir" ] || { say missing; exit; }
! alive || say alive
for name in exit killed unwritable; do
  [ ! -e "$dir/$name" ] || say $name "$(cat "$dir/$name")"
done
`;

export const inspectScript = (record: JobRecord): string => prelude(record) + REPORT_STATE;

export const readScript = (record: JobRecord, from: PerStream<number>, limit: number): string => `
${inspectScript(record)}
${pieceFunction(record.segmentBytes, limit)}
piece stdout ${from.stdout}
piece stderr ${from.stderr}
`;

export const removeScript = (record: JobRecord): string => `
${prelude(record)}
if [ -e "$dir/exit" ] || ! alive; then rm -rf "$dir" && say removed; fi
${REPORT_STATE}
`;
