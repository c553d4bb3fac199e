/** Where in which git repository a package is. */
export interface GitSource {
  readonly url: string;
  /** A branch, a tag or a commit. Absent for the default branch. */
  readonly ref?: string;
  readonly subdirectory?: string;
}

const URL_PARTS = /^git\+(https?):\/\/([^/#]*)([^#]*)(?:#(.*))?$/i;
const HOST = /^(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?$/i;
const PATH = /^\/[\w.~%+/-]+$/;
/** Never starts with "-", which git would take for an option. */
const REF = /^\w[\w.+/@-]*$/;
const SUBDIRECTORY = /^[\w.][\w.+/-]*$/;

export function isCommit(ref: string | undefined): boolean {
  return /^(?:[\da-f]{40}|[\da-f]{64})$/.test(ref ?? '');
}

/** Reads a URL as pip writes it. `refuse` gets the end of a sentence about the requirement. */
export function parseGitUrl(
  text: string,
  refuse: (reason: string) => never,
): GitSource & { readonly egg?: string } {
  const [, scheme = '', host = '', rest = '', fragment = ''] = URL_PARTS.exec(text) ?? [];
  if (host.includes('@')) {
    refuse(
      "has a login in its URL, which would be stored with the code. Put a private package on the server's index",
    );
  }
  const [path = '', ...refParts] = rest.split('@');
  const ref = refParts.length > 0 ? refParts.join('@') : undefined;
  if (!HOST.test(host) || !PATH.test(path) || (ref !== undefined && !REF.test(ref))) {
    refuse('is not a valid git URL. Write one such as "name @ git+https://host/repo.git@v1.0"');
  }

  const { egg, subdirectory, ...others } = Object.fromEntries(new URLSearchParams(fragment));
  if (Object.keys(others).length > 0) refuse('may have only "subdirectory" and "egg" after "#"');
  if (subdirectory && (!SUBDIRECTORY.test(subdirectory) || /(^|\/)\.\.(\/|$)/.test(subdirectory)))
    refuse('has a subdirectory that is not a plain path inside the repository');
  const url = `${scheme}://${host}`.toLowerCase() + path;
  return { url, ref, subdirectory: subdirectory || undefined, egg };
}

export function formatGitUrl({ url, ref, subdirectory }: GitSource): string {
  const fragment = subdirectory ? `#subdirectory=${subdirectory.replaceAll('+', '%2B')}` : '';
  return `git+${url}${ref ? `@${ref}` : ''}${fragment}`;
}
