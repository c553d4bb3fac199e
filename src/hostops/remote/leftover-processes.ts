import { endTreeFunction } from '../shell/process-tree';
import { quote, shCommand } from '../shell/quote';
import type { SshClient } from '../ssh/ssh-client.service';
import type { Launch } from './remote-command';

/** The host tries for about four seconds. */
const SCRIPT_SECONDS = 10;
const CONFIRMED = 'mcp-box-ended';

/** The process ids of a wrapper, and of the subshell that watches its connection. */
export interface WrapperIds {
  readonly leader: number;
  readonly watcher: number;
}

/**
 * Both have the mark among their arguments, which distinguishes them from an unrelated process with
 * the same id. If they are gone nothing is signalled, and only an empty session confirms the end.
 */
const script = ({ mark, usesSudo, secret = '' }: Launch, ids: WrapperIds): string => `{
unset secret
secret=${quote(secret)} spared= watcher= members= blind= hidden= refused=
ours() {
  case $(tr '\\000' ' ' <"/proc/$1/cmdline" || ps -ww -o args= -p "$1") in
    *${mark.slice(1)}*) ;;
    *) false ;;
  esac
} 2>/dev/null
find_leader() { leader=${ids.leader}; }
unfinished() { false; }
${endTreeFunction(usesSudo)}
ours ${ids.leader} || ours ${ids.watcher} || signal() { :; }
! end_tree || echo ${CONFIRMED}
exit 0
} </dev/null
`;

/**
 * Kills a command's processes when its own connection could not. It logs in again, since a shared
 * connection may be the one that froze. Resolves to whether the host confirmed that they ended.
 */
export async function endLeftovers(
  ssh: SshClient,
  launch: Launch,
  ids: WrapperIds,
  loginSeconds: number,
): Promise<boolean> {
  const options = { stdin: script(launch, ids), timeoutSeconds: loginSeconds + SCRIPT_SECONDS };
  const { stdout } = await ssh.runFresh(launch.route, [shCommand('exec sh -s')], options);
  return stdout.includes(CONFIRMED);
}
