import { type Package, wheelOf } from './package-index';

export interface Project extends Package {
  buildRequires?: string[];
  /** What the backend asks for once it runs. */
  asksFor?: string[];
  /** Python statements for the build. They may change `name`, and `files`, a dict of texts. */
  onBuild?: string;
  /** Statements for when the wheel is written. They have `path`, and the open `wheel`. */
  onWheel?: string;
}

/** The files of a project that brings its own build backend, and so needs no setuptools. */
export function projectFiles(project: Project) {
  const { buildRequires = [], asksFor = [], onBuild = '', onWheel = '' } = project;
  const [name, files] = wheelOf(project);
  return {
    'pyproject.toml': `[build-system]
requires = ${JSON.stringify(buildRequires)}
build-backend = "backend"
backend-path = ["."]
`,
    'backend.py': `import os, textwrap, zipfile
def get_requires_for_build_wheel(config_settings=None):
    return ${JSON.stringify(asksFor)}
def build_wheel(directory, config_settings=None, metadata_directory=None):
    scope = dict(globals(), name="${name}", files=${JSON.stringify(files)})
    exec(textwrap.dedent(${JSON.stringify(onBuild)}), scope)
    path = os.path.join(directory, "${name}")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, text in scope["files"].items():
            wheel.writestr(name, text)
            wheel.getinfo(name).external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
        exec(textwrap.dedent(${JSON.stringify(onWheel)}), dict(scope, path=path, wheel=wheel))
    os.rename(path, os.path.join(directory, scope["name"]))
    return scope["name"]
`,
  };
}

/** The project as a package index takes it. */
export function sdist(project: Project): Package {
  return {
    name: project.name,
    version: project.version,
    source: true,
    files: projectFiles(project),
  };
}
