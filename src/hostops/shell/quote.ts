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
