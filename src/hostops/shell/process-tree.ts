import { quote } from './quote';

/** Prints each process as: id, state, parent, group, and on Linux its session. */
const PROCESS_TABLE = `
if [ -e /proc/self/stat ]; then cat /proc/[0-9]*/stat 2>/dev/null | sed 's/ (.*) / /'
else ps -A -o pid= -o stat= -o ppid= -o pgid=; fi`;

/**
 * The leader's group and session, those found before, and all their descendants. Parents come
 * first, or a shell would see its command die and go on to the next.
 */
const MEMBERS = `
function add_descendants(set,  pid, grew) {
  do {
    grew = 0
    for (pid in parent) if (!(pid in set) && parent[pid] in set) { set[pid]; grew = 1 }
  } while (grew)
}
function list_member(pid) {
  if (!(pid in member) || pid in listed) return
  listed[pid]; list_member(parent[pid])
  if (!(pid in own) && !index(" " spared " ", " " pid " ")) printf "%s ", pid
}
BEGIN { split(known, list, " "); for (i in list) before[list[i]]; own[watcher] }
$2 !~ /^Z/ { parent[$1] = $3; if ($4 == leader || $5 == leader || $1 in before) member[$1] }
END {
  add_descendants(member); add_descendants(own)
  for (pid in member) list_member(pid)
}`;

/**
 * Defines `end_tree`, which sends TERM, and KILL from two seconds on, and succeeds once it has seen
 * that none is left. The script provides `find_leader`, which sets `$leader`, and `unfinished`.
 * `$spared` lists processes to leave, and `$watcher` one to leave with its descendants.
 * sudo is asked only where needed, and not after a refusal.
 */
export const endTreeFunction = (usesSudo: boolean): string => `
as_root() {
  [ -z "$refused" ] || return
  if [ -n "$secret" ]; then printf '%s\\n' "$secret" | sudo -S -p '' sh -c "$1; :"
  else sudo -n sh -c "$1; :" || doas -n sh -c "$1; :"; fi 2>/dev/null || { refused=1; false; }
}
list_members() {
  find_leader
  [ -z "$hidden" ] || table=$(as_root ${quote(PROCESS_TABLE)}) || blind=1 refused=1 hidden=
  [ -n "$hidden" ] || table=$(${PROCESS_TABLE})
  members=$(printf '%s\\n' "$table" | awk -v leader="$leader" -v known="$members" \\
    -v spared="$spared" -v watcher="$watcher" ${quote(MEMBERS)}) || blind=1
}
signal() {
  foreign=
  for pid in $members; do
    case $(LC_ALL=C; kill -s $1 "$pid" 2>&1) in *permitted*) foreign="$foreign $pid" ;; esac
  done
  [ -z "$foreign" ] || as_root "kill -s $1 $foreign"
}
end_tree() {
  refused= members= blind= hidden= round=0
  # Where /proc hides the processes of others, only root sees what runs under sudo.
  if ${usesSudo} && [ -e /proc/self/stat ] && [ ! -e /proc/1/stat ]; then hidden=1; fi
  while list_members; [ $round -lt 40 ] && { [ -n "$members" ] || unfinished; }; do
    if [ $round -eq 0 ]; then signal TERM; elif [ $round -ge 20 ]; then signal KILL; fi
    sleep 0.1 2>/dev/null || { sleep 1; round=$((round + 9)); }
    round=$((round + 1))
  done
  [ -z "$members$blind" ] && ! unfinished
}`;
