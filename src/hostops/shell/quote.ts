/** One word that a POSIX shell reads back as exactly this text. */
export function quote(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** The same for a path, in which a leading `~` or `~/` means the home directory. */
export function quotePath(path: string): string {
  if (path === '~' || path.startsWith('~/')) return `"$HOME"${quote(path.slice(1))}`;
  // With the dot, a name is neither an option nor looked up in CDPATH.
  return quote(path.startsWith('/') ? path : `./${path}`);
}

/** Quoted so that fish and tcsh read it as a POSIX shell does. It cannot hold a newline. */
function quoteForAnyShell(line: string): string {
  return `'${line.replace(/['\\!]/g, "'\\$&'")}'`;
}

/** Every restricted shell refuses a path, though not every one refuses `exec`. */
export const EXEC_SH = 'exec /bin/sh -c';

/** `$*` joins with the first character of IFS. A loop would copy the whole script for each line. */
const JOIN_AND_RUN = 'box_i=$IFS; IFS=${IFS#??}; box_s="$*"; IFS=$box_i; eval "$box_s"';

/** A command that makes any unrestricted login shell become `sh` running the script, one argument a line. */
export function shCommand(script: string): string {
  const words = [JOIN_AND_RUN, 'sh', ...script.split('\n')];
  return `${EXEC_SH} ${words.map(quoteForAnyShell).join(' ')}`;
}
