/** Quoted so that fish and tcsh read it as a POSIX shell does. It cannot hold a newline. */
function quoteForAnyShell(line: string): string {
  return `'${line.replace(/['\\!]/g, "'\\$&'")}'`;
}

/** Every restricted shell refuses a path, though not every one refuses `exec`. */
export const EXEC_SH = 'exec /bin/sh -c';

const JOIN_AND_RUN = 'box_s=; for box_l do box_s=$box_s$box_l${IFS#??}; done; eval "$box_s"';

/** A command that makes any unrestricted login shell become `sh` running the script, one argument a line. */
export function shCommand(script: string): string {
  const words = [JOIN_AND_RUN, 'sh', ...script.split('\n')];
  return `${EXEC_SH} ${words.map(quoteForAnyShell).join(' ')}`;
}
