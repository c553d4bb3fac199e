import { endTreeFunction } from '../../shell/process-tree';
import type { JobRecord } from './job-record';
import { prelude, REPORT_STATE } from './job-scripts';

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
  ! end_tree || echo confirmed >"$dir/killed"
fi
${REPORT_STATE}
`;
