/**
 * A published server that needs no account. In any of its texts, `$FILES` stands for a writable
 * directory with `notes.txt`, `page.html`, `sales.csv` and a git repository of them, and `$WEB` for
 * the URL of a web server on loopback.
 */
export interface Server {
  /** As the Box takes it, at a fixed version: `pypi:NAME==1.2.3` or `npm:NAME@1.2.3`. */
  source: string;
  /** The command to run directly. By default, the package's name without its scope. */
  command?: string;
  /** For the Box, where it cannot choose the command. */
  entry?: string;
  /** For the Box, where a name is that of a built-in tool. */
  prefix?: string;
  /** Further packages, without which it does not start directly. The Box is not given them. */
  with?: string[];
  args?: string[];
  env?: Record<string, string>;
  /** In order. Each must succeed, with no internet. */
  calls: [tool: string, args: object][];
  /** What differs from run to run in its results, such as a time. It needs the `g` flag. */
  varies?: RegExp;
}
