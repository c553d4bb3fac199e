/** An installed set of packages, and the interpreter that it was installed for. */
export interface PythonEnvironment {
  /** The real path of the base interpreter. */
  readonly python: string;
  /** The directories that the interpreter needs, such as `/usr` or a pyenv version. */
  readonly pythonRoots: readonly string[];
  /** The packages, byte-compiled and world-readable, for `site.addsitedir`. */
  readonly sitePackages: string;
}
