import type { PerStream } from '../../remote/remote-command';
import {
  INSTALL_ASKPASS,
  prepareSudo,
  SERVE_PASSWORD,
  TRY_PASSWORD_ON_INPUT,
} from '../../shell/askpass';
import { endTreeFunction } from '../../shell/process-tree';
import { quote, quotePath } from '../../shell/quote';
import type { JobRecord } from './job-record.store';
import { TAG } from './job-report';

// On the host a stream is a series of fixed-size files: `stdout.0`, `stdout.1` and so on. The first
// and the latest few are kept.
const TAIL_SEGMENTS = 3;
const SMALLEST_SEGMENT = 64;

export function segmentBytesFor(bufferBytes: number): number {
  return Math.max(SMALLEST_SEGMENT, Math.floor(bufferBytes / (1 + TAIL_SEGMENTS)));
}

/**
 * Defines `store_output PREFIX`, which stores its input. `dd` is the one standard tool that writes what it
 * gets at once and never reads past a limit. A short read counts as a block, hence the inner loop.
 */
const storeOutputFunction = (segmentBytes: number): string => `
store_output() {
  n=0 size=0
  while :; do
    room=$((${segmentBytes} - size))
    blocks=$((room < 32 ? room : 32))
    dd bs=$((room / blocks)) count=$blocks >>"$1.$n" || { : >"\${1%/*}/unwritable"; break; }
    before=$size
    size=$(($(wc -c <"$1.$n") + 0))
    [ "$size" -gt "$before" ] || break
    [ "$size" -lt ${segmentBytes} ] && continue
    n=$((n + 1)) size=0
    [ "$n" -le ${TAIL_SEGMENTS} ] || rm -f "$1.$((n - ${TAIL_SEGMENTS}))"
  done
  cat >/dev/null
}`;

/**
 * Defines `mask`, which copies its input with `$secret` replaced, so that a job which prints the
 * password does not put it on the disk. Only an ending that could begin the password is held back.
 * A shell variable cannot hold a zero byte, so that becomes a byte that reads as U+FFFD.
 */
const MASK_FUNCTION = `
mask() {
  [ -n "$secret" ] || exec cat
  export LC_ALL=C
  held=
  while chunk=$(dd bs=8192 count=1 | tr '\\000' '\\377'; echo .); [ "$chunk" != . ]; do
    text=$held\${chunk%.}
    while case $text in *"$secret"*) ;; *) false ;; esac; do
      printf '%s***' "\${text%%"$secret"*}"
      text=\${text#*"$secret"}
    done
    held=$secret
    until case $text in *"$held") ;; *) false ;; esac; do held=\${held%?}; done
    printf %s "\${text%"$held"}"
  done
  printf %s "$held"
}`;

/**
 * Defines `read_window STREAM OFFSET`, which reports a window as `JobOutput` would give it. A busy job
 * may drop a file between the look and the read, so it tries again. Hex passes any terminal.
 */
const readWindowFunction = (segmentBytes: number, limit: number): string => `
read_window() {
  tries=0
  while [ $((tries += 1)) -le 50 ]; do
    first=0 last=0
    for file in "$dir/$1".[1-9]*; do
      [ -e "$file" ] || continue
      n=\${file##*.}
      [ "$n" -lt "$last" ] || last=$n
      [ "$first" -gt 0 ] && [ "$n" -gt "$first" ] || first=$n
    done
    size=0
    [ ! -e "$dir/$1.0" ] || size=$(wc -c <"$dir/$1.$last") || continue
    total=$((last * ${segmentBytes} + size)) from=${segmentBytes} to=$((first * ${segmentBytes}))
    start=$(($2 < 0 ? total + $2 : $2))
    start=$((start < 0 ? 0 : start > total ? total : start))
    start=$((start >= from && start < to ? to : start))
    count=$(((start < from && from < to ? from : total) - start))
    count=$((count > ${limit} ? ${limit} : count))
    n=$((start / ${segmentBytes})) hex=
    if [ "$count" -gt 0 ]; then
      hex=$(cat - "$dir/$1.$((n + 1))" <"$dir/$1.$n" |
        od -An -v -tx1 -j $((start % ${segmentBytes})) -N "$count" | tr -d ' \\n')
      [ -n "$hex" ] || continue
    fi
    echo "${TAG} $1 $start $total $from $to $hex"
    return
  done 2>/dev/null
}`;

/**
 * The start of every script. A job's supervisor and leader have its id among their arguments, which
 * distinguishes them from an unrelated process that reuses the process id.
 */
const prelude = ({ id }: JobRecord, secret = ''): string => `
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

// Check for the process first: a job that ends between the two checks has then written its exit
// code.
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

/** macOS has no `setsid`, but it has Perl. */
const NEW_SESSION = `
exec_in_new_session() {
  command -v setsid >/dev/null && exec setsid "$@"
  exec perl -MPOSIX -e 'setsid; exec @ARGV' -- "$@"
}`;

/** A kill that came before the process id was written is seen here. */
const LEADER = 'echo $$ >"$1/leader"; [ -e "$1/killed" ] || "${SHELL:-sh}" -c "$2"; exit';

/** The command gets its own session, so the supervisor survives a kill and stores the last output. */
const supervisorScript = (record: JobRecord, secret?: string): string => `{
${prelude(record, secret)}
${NEW_SESSION}
${MASK_FUNCTION}
${storeOutputFunction(record.segmentBytes)}
echo $$ >"$dir/supervisor" || exit
say started
exec </dev/null >/dev/null 2>&1
${secret ? SERVE_PASSWORD : ''}
{
  {
    (exec_in_new_session sh -c ${quote(LEADER)} "${TAG}-$id" "$dir" ${quote(record.command)} \\
      >&3 2>&4 3>&- 4>&-)
    echo $? >"$dir/code"
  } 4>&1 >/dev/null | mask 3>&- | store_output "$dir/stderr" 3>&-
} 3>&1 | mask | store_output "$dir/stdout"
${secret ? 'kill $server' : ''}
[ -e "$dir/killed" ] || mv "$dir/code" "$dir/exit"
exit
}`;

const supplyPassword = ({ command }: JobRecord): string => `
${INSTALL_ASKPASS} ||
  refuse host "sudo needs a helper in $dir, but programs cannot run from there"
sudo_failed() { refuse sudo "$said"; }
${prepareSudo(command, false)}
`;

/** `printf` is built into the shell, so the password in the script is in no argument list. */
export const launchScript = (record: JobRecord, secret?: string): string => `
${prelude(record, secret)}
${NEW_SESSION}
refuse() { rm -rf "$dir"; say refused "$1"; say reason "$(printf %s "$2" | tr '\\n' ' ')"; exit; }
cd ${quotePath(record.cwd)} 2>/dev/null || refuse cwd
said=$(umask 077; mkdir -p "$dir" 2>&1) || refuse host "$said"
${secret ? supplyPassword(record) : ''}
say launching
said=$(printf %s ${quote(supervisorScript(record, secret))} |
  exec_in_new_session sh -s "${TAG}-$id" 2>&1 &)
case $said in *"${TAG} started") say started ;; *) refuse host "$said" ;; esac
`;
