import { quote } from './quote';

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

/** One attempt before anything runs, not one by each sudo. Leaves sudo's words in `$said`. */
export const TRY_PASSWORD = `said=$(${SERVE_PASSWORD}
  LC_ALL=C sudo -k -A -v 2>&1; code=$?
  kill $server; exit $code)`;
