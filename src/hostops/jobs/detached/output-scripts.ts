import { TAG } from './job-report';

// On the host a stream is a row of files of one size, `stdout.0`, `stdout.1` and so on. The first
// stays, and so do the latest few.
const TAIL_SEGMENTS = 3;
const SMALLEST_SEGMENT = 64;

export function segmentBytesFor(bufferBytes: number): number {
  return Math.max(SMALLEST_SEGMENT, Math.floor(bufferBytes / (1 + TAIL_SEGMENTS)));
}

/**
 * Defines `store_output PREFIX`, which stores its input. `dd` is the one standard tool that writes what it
 * gets at once and never reads past a limit. A short read counts as a block, hence the inner loop.
 */
export const storeOutputFunction = (segmentBytes: number): string => `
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
export const MASK_FUNCTION = `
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
export const readWindowFunction = (segmentBytes: number, limit: number): string => `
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
