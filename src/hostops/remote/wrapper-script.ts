import { INSTALL_ASKPASS, SERVE_PASSWORD, TRY_PASSWORD } from '../shell/askpass';
import { endTreeFunction } from '../shell/process-tree';
import { quote, quotePath } from '../shell/quote';

export interface Wrapper {
  /** Starts each line by which the wrapper reports, and ends the command on its input. */
  readonly mark: string;
  readonly cwd: string;
  readonly tty: boolean;
  readonly sudo: boolean;
  readonly hasSecret: boolean;
  readonly stdinBytes?: number;
  /** Whether the terminal is the command's input too. */
  readonly readsTerminal: boolean;
  /** Whether the command may leave a sudo in the background, which has yet to ask. */
  readonly backgrounds: boolean;
}

/** The password and the command come on stdin, so neither is in the wrapper's arguments. */
const READ_REQUEST = `
IFS= read -r secret || exit
while IFS= read -r line || exit; [ "$line" != "$mark" ]; do script=$script$line\${IFS#??}; done`;

/** Into a file with no name, so that the connection is free to carry a stop, or to break. */
const spoolInput = (bytes: number): string => `
spool=$(mktemp 2>&1) || refuse host "$spool"
exec 4<"$spool" 6>"$spool" 7<"$spool"; rm -f "$spool"
head -c ${bytes} >&6 && [ $(wc -c <&7) -eq ${bytes} ] || refuse host "the input could not be stored"
exec 6>&- 7<&-`;

const prepareSudo = (tty: boolean): string => `
if real_sudo=$(command -v sudo); then
  for base in "$XDG_RUNTIME_DIR" "\${TMPDIR:-/tmp}" "$HOME"; do
    [ -n "$base" ] && dir=$(mktemp -d "$base/.mcp-box.XXXXXX") || continue
    ${INSTALL_ASKPASS} && break
    rm -rf "$dir"; dir=
  done
  [ -n "$dir" ] || refuse host "sudo needs a helper, and no directory lets one run"
  ${TRY_PASSWORD} || case $said in
    *"incorrect password"* | *"try again"*) refuse password ;;
    *"must have a tty"*) refuse tty ;;
  esac
  ${SERVE_PASSWORD}
  ${tty ? ASK_WITHOUT_TERMINAL : ''}
fi`;

/** Where it has a terminal, sudo uses the helper only when told to. */
const ASK_WITHOUT_TERMINAL = `
printf '#!/bin/sh\\ncase " $* " in *" -S"* | *" --stdin "*) ;; *) set -- -A "$@" ;; esac\\nexec "%s" "$@"\\n' \\
  "$real_sudo" >"$dir/sudo" && chmod 700 "$dir/sudo" && PATH=$dir:$PATH`;

/**
 * A sudo that does prompt on the terminal does so with a report, which the Box answers. sudo prints
 * `%%` as `%`, which tells its prompt from the output of `env`.
 */
const PREPARE_TERMINAL =
  'stty icanon eof "^D" rows 24 cols 200; export PAGER=cat SUDO_PROMPT="$mark prompt%%${IFS#??}"';

const CLEAN_UP_LATER = `(trap '' HUP; sleep 60; clean_up) >/dev/null 3>&- 4<&- 5<&- &`;

/** Ends the command when told to, or when the connection breaks. A terminal's input is not ours. */
const watcher = ({ tty, sudo }: Wrapper): string => `
(
  ${tty ? 'trap : HUP USR1; sleep 2000000 >/dev/null & wait $!' : 'read -r line <&5'}
  trap '' HUP PIPE USR1
  trap 'over=1' TERM
  over= spared="$$ $server" watcher=$(exec sh -c 'echo $PPID')
  find_leader() { leader=$$; }
  unfinished() { [ -z "$over" ] && kill -0 $$; }
  ${endTreeFunction(sudo)}
  if end_tree >/dev/null; then say stopped confirmed; else say stopped; fi
  clean_up
) 3>&- 4<&- &
watcher=$!`;

/**
 * Runs one command in the login shell, and reports on lines that start with the mark: `ready`,
 * `started`, `refused`, `stopped` and `exit`. Descriptor 3 is the real stderr and 4 the input.
 */
export function wrapperScript(wrapper: Wrapper): string {
  const { mark, cwd, tty, hasSecret, stdinBytes } = wrapper;
  // The mark is written in two pieces, or the output of `ps` would hold it.
  const noInput = wrapper.readsTerminal ? 'exec 4<&0' : 'exec 4</dev/null';
  // The terminal hangs up as the command ends, perhaps before a `nohup` has begun to ignore that.
  const ignoreHangUp = tty && wrapper.backgrounds ? `trap '' HUP;` : '';
  return `
unset mark secret script line dir server
mark=${quote(mark.slice(0, 1))}${mark.slice(1)}
exec 3>&2 2>/dev/null 5<&0
say() { printf '%s\\n' "$mark $*"; }
say_on_both() { say "$@"; ${tty ? '' : 'say "$@" >&3;'} }
refuse() { say refused "$@"; clean_up; exit; }
clean_up() { [ -z "$dir" ] || { kill $server; rm -rf "$dir"; }; }
${tty ? 'stty raw -echo -iexten || refuse host "stty failed"; say ready' : ''}
${READ_REQUEST}
${stdinBytes ? spoolInput(stdinBytes) : noInput}
cd ${quotePath(cwd)} || refuse cwd "$(cd ${quotePath(cwd)} 2>&1)"
${hasSecret ? prepareSudo(tty) : ''}
${tty ? PREPARE_TERMINAL : ''}
${watcher(wrapper)}
# A command's "kill 0" reaches this shell too.
trap : INT TERM
say_on_both started $watcher
# These shells read their start-up files again, which may change the directory.
case $SHELL in *zsh | *fish | *csh)
  export MCP_BOX_CWD="$PWD"; script='cd "$MCP_BOX_CWD" || exit 1; '$script ;;
esac
# At level 1 bash knows that it has read its start-up file already.
(${ignoreHangUp} export SHLVL=1; exec "\${SHELL:-sh}" -c "$script" <&4 2>&3 3>&- 4<&- 5<&-)
code=$?
kill $watcher; wait $watcher
${hasSecret && wrapper.backgrounds ? CLEAN_UP_LATER : 'clean_up'}
say_on_both exit $code`;
}
