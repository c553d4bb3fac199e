import { quote } from '../../shell/quote';
import type { JobRecord } from './job-record';
import { prelude, REPORT_STATE } from './job-scripts';

/** Prints each process as: id, state, parent, group, and on Linux its session. */
const PROCESS_TABLE = `
if [ -e /proc/self/stat ]; then cat /proc/[0-9]*/stat 2>/dev/null | sed 's/ (.*) / /'
else ps -A -o pid= -o stat= -o ppid= -o pgid=; fi`;

/** The leader's group and session, those found before, and all their descendants. */
const MEMBERS = `
BEGIN { split(known, list, " "); for (i in list) before[list[i]] }
$2 !~ /^Z/ { parent[$1] = $3; if ($4 == leader || $5 == leader || $1 in before) member[$1] }
END {
  do {
    grew = 0
    for (pid in parent) if (!(pid in member) && parent[pid] in member) { member[pid]; grew = 1 }
  } while (grew)
  for (pid in member) printf "%s ", pid
}`;

/** TERM, and KILL from two seconds on. sudo is asked only where needed, and not after a refusal. */
export const killScript = (record: JobRecord, secret?: string): string => `
${prelude(record, secret)}
refused= members= blind=
as_root() {
  [ -z "$refused" ] || return
  if [ -n "$secret" ]; then printf '%s\\n' "$secret" | sudo -S -p '' sh -c "$1; :"
  else sudo -n sh -c "$1; :"; fi 2>/dev/null || { refused=1; false; }
}
look() {
  leader=none
  [ ! -s "$dir/leader" ] || read -r leader <"$dir/leader"
  if [ -n "$hidden" ]; then
    table=$(as_root ${quote(PROCESS_TABLE)}) || blind=1 refused=1 hidden=
  fi
  [ -n "$hidden" ] || table=$(${PROCESS_TABLE})
  members=$(printf '%s\\n' "$table" | awk -v leader="$leader" -v known="$members" ${quote(MEMBERS)}) ||
    blind=1
}
signal() {
  foreign=
  for pid in $members; do
    case $(LC_ALL=C; kill -s $1 "$pid" 2>&1) in *permitted*) foreign="$foreign $pid" ;; esac
  done
  [ -z "$foreign" ] || as_root "kill -s $1 $foreign"
}
# Where /proc hides the processes of others, only root sees what runs under sudo.
hidden=
if ${record.sudo} && [ -e /proc/self/stat ] && [ ! -e /proc/1/stat ]; then hidden=1; fi
if [ ! -e "$dir/exit" ] && alive; then
  : >"$dir/killed"
  say signalled
  round=0
  while look; [ $round -lt 40 ] && { [ -n "$members" ] || alive; }; do
    if [ $round -eq 0 ]; then signal TERM; elif [ $round -ge 20 ]; then signal KILL; fi
    sleep 0.1 2>/dev/null || { sleep 1; round=$((round + 9)); }
    round=$((round + 1))
  done
  [ -n "$members$blind" ] || alive || echo confirmed >"$dir/killed"
fi
${REPORT_STATE}
`;
