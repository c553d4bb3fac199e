/*
 * Each script becomes one line between single quotes, so it holds none itself. Its parameters come
 * as lines on stdin.
 */

const PRELUDE = [
  'fail() { echo "$1" >&2; exit 1; }',
  'IFS= read -r file',
  '[ -d "$file" ] && fail "it is a directory"',
  '[ -f "$file" ] || { [ -e "$file" ] && fail "it is not a regular file"; }',
];

/** Takes the first byte's number and a length. Prints the file's size, and then the range. */
const READ = [
  'read -r first length',
  'wc -c <"$file" || exit',
  'tail -c "+$first" "$file" | head -c "$length"',
];

/**
 * Takes the content's size and how much of the old content to print, and then the content. Prints
 * the old size, or "new", and then the old content.
 */
const WRITE = [
  'read -r size shown',
  'if [ -L "$file" ]; then file=$(readlink -f "$file") || fail "it is a broken link"; fi',
  '[ -w "$file" ] || { [ -e "$file" ] && fail "Permission denied"; }',
  'draft=$(mktemp "${file%/*}/.mcp-box.XXXXXX") || exit',
  'discard() { rm -f "$draft"; }',
  'trap discard EXIT',
  'trap "exit 1" HUP INT PIPE TERM',
  'if [ -e "$file" ]; then cp -p "$file" "$draft"; else chmod =rw "$draft"; fi || exit',
  'cat >"$draft" || exit',
  // A connection that drops looks like the end of the content.
  '[ $(wc -c <"$draft") -eq "$size" ] || fail "the content arrived incomplete"',
  'rights() { ls -lnd "$1" | { read -r mode links owner group rest; echo "${mode%[.+@]} $owner $group"; }; }',
  'if [ -e "$file" ]; then [ "$(rights "$file")" = "$(rights "$draft")" ] || fail "Permission denied to keep its mode and owner"',
  'wc -c <"$file" && head -c "$shown" "$file" || exit',
  'else echo new; fi',
  'cmp -s "$draft" "$file" && exit 0',
  'sync "$draft" 2>/dev/null',
  'mv -f "$draft" "$file"',
];

const SCRIPTS = { read: READ, write: WRITE };

export type FileAction = keyof typeof SCRIPTS;

export function fileCommand(action: FileAction, sudo: boolean): string {
  return `${sudo ? 'sudo ' : ''}sh -c '${[...PRELUDE, ...SCRIPTS[action]].join('; ')}'`;
}

/** The script starts in the user's home, which under sudo `$HOME` would no longer name. */
export function scriptPath(path: string): string {
  return path.startsWith('/') ? path : `./${path.replace(/^~(\/|$)/, '')}`;
}
