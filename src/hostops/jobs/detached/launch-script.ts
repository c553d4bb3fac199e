import { INSTALL_ASKPASS, prepareSudo, SERVE_PASSWORD } from '../../shell/askpass';
import { quote, quotePath } from '../../shell/quote';
import { namesSudoByPath } from '../../shell/runs-sudo';
import type { JobRecord } from './job-record';
import { TAG } from './job-report';
import { prelude } from './job-scripts';
import { MASK_FUNCTION, storeOutputFunction } from './output-scripts';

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
${prepareSudo({ tty: false, sudoByPath: namesSudoByPath(command) })}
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
