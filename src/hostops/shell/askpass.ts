import { quote } from './quote';
import { namesSudoByPath } from './runs-sudo';

/**
 * Fetches the password through a pipe of its own. A sudo that asks twice had refused it, and is
 * killed: to PAM, giving it no answer would be a second failed attempt.
 */
const ASKPASS = `#!/bin/sh
dir=\${0%/*}
[ "$(cat "$dir/asker" 2>/dev/null)" != "$PPID" ] || { kill -s KILL "$PPID"; exit 1; }
echo "$PPID" >"$dir/asker"
mkfifo "$dir/answer.$$" || exit
echo $$ >"$dir/questions"
cat "$dir/answer.$$"
rm -f "$dir/answer.$$"
`;

/** Fails where programs cannot run from `$dir`. */
export const INSTALL_ASKPASS = `printf %s ${quote(ASKPASS)} >"$dir/askpass" &&
  chmod 700 "$dir/askpass" && mkfifo "$dir/questions" && [ -x "$dir/askpass" ]`;

/**
 * Hands `$secret` to each sudo that asks, until `$server` is killed. The password stays in this
 * shell's memory: `printf` is built in, and a named pipe stores nothing. With no terminal, sudo
 * turns to SUDO_ASKPASS by itself where DISPLAY is set, even to nothing.
 */
export const SERVE_PASSWORD = `
while read -r asker; do
  [ ! -p "$dir/answer.$asker" ] || printf '%s\\n' "$secret" >"$dir/answer.$asker"
done <>"$dir/questions" >/dev/null 2>&1 3>&- &
server=$!
export SUDO_ASKPASS="$dir/askpass" DISPLAY="\${DISPLAY-}"
`;

/** sudo-rs before 0.2.11 has no `-A`, and takes a password only on its input, for a ticket. */
const USE_TICKET = `"$real" -n -v 2>/dev/null || "$SUDO_ASKPASS" | "$real" -S -p '' -v 2>/dev/null
# No exec: without a terminal, a ticket holds for the children of one process.
"$real" "$@"
exit`;

/** A shim that goes first in PATH, for a sudo that uses the helper only when told to. */
const shim = (run: string): string => `
for word do
  [ -z "$is_value" ] || { is_value=; continue; }
  case $word in
    --stdin | --version | --help | --remove-timestamp) exec "$real" "$@" ;;
    --user | --group | --prompt | --chdir | --other-user) is_value=1 ;;
    -- | [!-]*) break ;;
    --*) ;;
    *)
      flags=\${word%%[CDgpRrTtUu]*}
      case $flags in *[SKVh]*) exec "$real" "$@" ;; esac
      case $word in "$flags"?) is_value=1 ;; esac ;;
  esac
done
case $* in -k | --reset-timestamp) exec "$real" "$@" ;; esac
${run}
`;

/**
 * Tries the password once before anything runs, rather than once per sudo. Leaves sudo's output in
 * `$said`.
 */
const TRY_PASSWORD = `said=$(${SERVE_PASSWORD}
  LC_ALL=C sudo -k -A -v 2>&1; code=$?
  kill $server; exit $code)`;

/**
 * Keeps stdin open and kills a sudo that asks again, since end of input would count as more
 * attempts.
 */
export const TRY_PASSWORD_ON_INPUT = `rm -f "$dir/input" && mkfifo "$dir/input" && said=$(
  LC_ALL=C sh -c '
    sh -c "echo \\$\\$; exec sudo -S -p \\"\\" -v" && sudo -n -v && echo accepted; :
  ' <>"$dir/input" 2>&1 | {
    read -r asker
    printf '%s\\n' "$secret" 1<>"$dir/input"
    while read -r line; do
      case $line in
        *accepted) exit ;;
        *"try again"* | *"incorrect authentication"*) kill -s KILL "$asker"; echo "try again"; exit 1 ;;
        *sudo*) echo "sudo\${line#*sudo}" ;;
      esac
    done
    exit 1
  })`;

/**
 * Tries the password, and sets PATH so that `sudo` will ask the helper in `$dir`. The script
 * provides `refuse`, and `sudo_failed`, which judges `$said`.
 */
export const prepareSudo = (command: string, tty: boolean): string => `
real_sudo=$(command -v sudo) sudo_name=$(sudo -V 2>&1) shim=
case $sudo_name in sudo-rs*) sudo_help=$(sudo -h 2>&1) ;; *) sudo_name= sudo_help=--askpass ;; esac
if ${!tty && namesSudoByPath(command)} && [ -n "$sudo_name" ] && ! sudo -n -v 2>/dev/null; then
  refuse sudo-rs "$sudo_name cannot be given the password when it is called by its path. Write plain sudo"
fi
case $sudo_help in
  *--askpass*)
    ${TRY_PASSWORD} || sudo_failed
    if ${tty} || [ -n "$sudo_name" ]; then shim=${quote(shim('exec "$real" -A "$@"'))}; fi ;;
  *)
    ${TRY_PASSWORD_ON_INPUT} || case $said in
      *"try again"*) sudo_failed ;;
      *) refuse sudo-rs "$sudo_name has no -A, and gave no ticket ($(echo $said)). Allow one with timestamp_timeout, or install sudo-rs 0.2.11 or later" ;;
    esac
    shim=${quote(shim(USE_TICKET))} ;;
esac
if [ -n "$shim" ]; then
  printf '#!/bin/sh\\nreal="%s" is_value=%s' "$real_sudo" "$shim" >"$dir/sudo" &&
    chmod 700 "$dir/sudo" && PATH=$dir:$PATH
fi`;
