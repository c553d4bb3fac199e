import { INSTALL_ASKPASS, prepareSudo, SERVE_PASSWORD } from '../shell/askpass';
import { simpleCommands } from '../shell/lexer';
import { endTreeFunction } from '../shell/process-tree';
import { quote, quotePath } from '../shell/quote';
import type { Launch } from './remote-command';

/**
 * The password and the command come on stdin, so neither is in the wrapper's arguments. Before them
 * are the blank lines that no start-up file took.
 */
const READ_REQUEST = `
say ready
while IFS= read -r line || exit; [ "$line" != "$mark" ]; do :; done
IFS= read -r secret || exit
while IFS= read -r line || exit; [ "$line" != "$mark" ]; do script=$script$line\${IFS#??}; done`;

/**
 * Stores the input in an unlinked file, so that the connection is free to carry a stop request, or
 * to break.
 */
const spoolInput = (bytes: number): string => `
spool=$(mktemp 2>&1) || refuse host "$spool"
exec 4<"$spool" 6>"$spool" 7<"$spool"; rm -f "$spool"
head -c ${bytes} >&6 && [ $(wc -c <&7) -eq ${bytes} ] || refuse host "the input could not be stored"
exec 6>&- 7<&-`;

const supplyPassword = ({ tty, command }: Launch): string => `
if command -v sudo >/dev/null; then
  for base in "$XDG_RUNTIME_DIR" "\${TMPDIR:-/tmp}" "$HOME"; do
    [ -n "$base" ] && dir=$(mktemp -d "$base/.mcp-box.XXXXXX") || continue
    ${INSTALL_ASKPASS} && break
    rm -rf "$dir"; dir=
  done
  [ -n "$dir" ] || refuse host "sudo needs a helper, and no directory lets one run"
  sudo_failed() {
    case $said in
      *"incorrect password"* | *"incorrect authentication"* | *"try again"*) refuse password ;;
      *"must have a tty"*) refuse tty ;;
    esac
  }
  ${prepareSudo(command, tty)}
  ${SERVE_PASSWORD}
fi`;

/** A program's own variable wins over its config file, which PAGER does not. */
const NO_PAGERS = ['', 'GIT_', 'MAN', 'SYSTEMD_', 'PSQL_', 'GH_', 'BAT_', 'AWS_']
  .map((prefix) => `${prefix}PAGER=cat`)
  .join(' ');

/** The reports use the same pipe as the output, so that they stay in order with it. */
const OUTPUT_THROUGH_PIPE = `
pipe=$(mktemp -u) && mkfifo -m 600 "$pipe" || refuse host "no pipe could be made for the output"
(trap '' INT TERM; exec cat "$pipe") 3>&- 4<&- 5<&- &
copier=$!
exec >"$pipe" 3>&1; rm -f "$pipe"`;

/** A shell reads its start-up files again, so the command's input joins only after them. */
const INPUT_AFTER_START_UP = `
case $shell in
  *zsh | *bash) input=/dev/null script='exec <&6 6<&-; '$script ;;
  *fish) input=/dev/null script="begin; $script\${IFS#??}end <&6" ;;
  # This one cannot redirect a descriptor, so it skips them.
  *csh) flags=-fc ;;
esac
[ -z "$input" ] || exec 6<&4 4<"$input"`;

/**
 * A sudo that does prompt on the terminal does so with a report, which the Box answers. sudo prints
 * `%%` as `%`, which tells its prompt from the output of `env`.
 */
const PREPARE_TERMINAL = `
stty icanon eof "^D" rows 24 cols 200
export ${NO_PAGERS} SUDO_PROMPT="$mark prompt%%\${IFS#??}"`;

const CLEAN_UP_LATER = `(trap '' HUP; sleep 60; clean_up) >/dev/null 3>&- 4<&- 5<&- &`;

/** Ends the command when told to, or when the connection breaks. A terminal's input is not ours. */
const watcher = ({ tty, usesSudo }: Launch): string => `
(
  ${tty ? 'trap : HUP USR1; sleep 2000000 >/dev/null & wait $!' : 'read -r line <&5'}
  trap '' HUP PIPE USR1
  trap 'over=1' TERM
  over= spared="$$ $server $copier" watcher=$(exec sh -c 'echo $PPID')
  find_leader() { leader=$$; }
  unfinished() { [ -z "$over" ] && kill -0 $$; }
  ${endTreeFunction(usesSudo)}
  if end_tree >/dev/null; then say stopped confirmed; else say stopped; fi
  clean_up
) 3>&- 4<&- &
watcher=$!`;

/** Whether a pager may start in spite of the wrapper's variables: by name, or as sudo drops them. */
function startsPager(command: string): boolean {
  if (/\b(sudo|doas)\b/.test(command) && /\b(git|man|psql|less|more)\b/.test(command)) return true;
  return simpleCommands(command).some(([program = '']) => /(^|\/)z?(less|more)$/.test(program));
}

/** Whether the terminal is the command's input too. sudo puts it in a mode in which that cannot end. */
export const readsTerminal = ({ tty, usesSudo, stdin }: Launch): boolean =>
  tty && !usesSudo && !stdin;

/**
 * Runs one command in the login shell, and reports on lines that start with the mark: `ready`,
 * `started`, `refused`, `stopped` and `exit`. Descriptor 3 is the real stderr and 4 the input.
 */
export function wrapperScript(launch: Launch): string {
  const { mark, command, cwd, tty, secret, stdin } = launch;
  const noInput = readsTerminal(launch) ? 'exec 4<&0' : 'exec 4</dev/null';
  // A pager whose output is the terminal would wait for a key.
  const pages = tty && startsPager(command);
  // The command may leave a sudo in the background, which has yet to ask.
  const backgrounds = /(?<![&<>|])&(?![&>])/.test(command);
  // The terminal hangs up as the command ends, perhaps before a `nohup` has begun to ignore that.
  const ignoreHangUp = tty && backgrounds ? `trap '' HUP;` : '';
  // The mark is written in two pieces, or the output of `ps` would hold it.
  return `
unset mark secret script line dir server copier shell flags input said shim
mark=${quote(mark.slice(0, 1))}${mark.slice(1)}
exec 3>&2 2>/dev/null 5<&0
say() { printf '%s\\n' "$mark $*"; }
say_on_both() { say "$@"; ${tty ? '' : 'say "$@" >&3;'} }
refuse() { say refused "$@"; clean_up; exit; }
clean_up() { [ -z "$dir" ] || { kill $server; rm -rf "$dir"; }; }
${tty ? 'stty raw -echo -iexten || refuse host "stty failed"' : ''}
${READ_REQUEST}
${stdin?.length ? spoolInput(stdin.length) : noInput}
cd ${quotePath(cwd)} || refuse cwd "$(cd ${quotePath(cwd)} 2>&1)"
${secret ? supplyPassword(launch) : ''}
${tty ? PREPARE_TERMINAL : ''}
${pages ? OUTPUT_THROUGH_PIPE : ''}
${watcher(launch)}
# A command's "kill 0" reaches this shell too.
trap : INT TERM
say_on_both started $watcher $$
shell=${launch.posix ? 'sh' : '${SHELL:-sh}'} flags=-c
# These shells read their start-up files again, which may change the directory.
case $shell in *zsh | *fish | *csh)
  export MCP_BOX_CWD="$PWD"; script='cd "$MCP_BOX_CWD" || exit 1; '$script ;;
esac
${stdin?.length ? INPUT_AFTER_START_UP : ''}
# At level 1 bash knows that it has read its start-up file already.
(${ignoreHangUp} export SHLVL=1; exec "$shell" $flags "$script" <&4 2>&3 3>&- 4<&- 5<&-)
code=$?
exec 6<&-
kill $watcher; wait $watcher
${secret && backgrounds ? CLEAN_UP_LATER : 'clean_up'}
say_on_both exit $code
${pages ? 'exec >&- 3>&-; wait $copier' : ''}`;
}
