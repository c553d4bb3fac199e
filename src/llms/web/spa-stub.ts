/** A path that no site has. One that answers it answers everything. */
export function nonsenseBeside(url: string): string {
  return new URL('no-such-file-7f3a9c1e.txt', url).href;
}

export function stubMessage(url: string): string {
  return `${url} is an SPA stub: the site answers every path with the same HTML shell.`;
}
