/** One thing in the sandbox's read-only view of the host. */
export type Mount =
  | { readonly kind: 'bind'; readonly path: string; readonly source: string }
  | { readonly kind: 'link'; readonly path: string; readonly target: string }
  | { readonly kind: 'hide'; readonly path: string };

export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.replace(/\/?$/, '/'));
}

/**
 * Orders mounts from the outside in, drops those that an outer one already shows, and covers each
 * of the server's directories (real paths) wherever a mount would show it.
 */
export function planMounts(visible: readonly Mount[], secret: readonly string[]): Mount[] {
  const covers = visible.flatMap((mount): Mount[] =>
    mount.kind === 'bind'
      ? secret
          .filter((path) => path !== mount.source && isWithin(path, mount.source))
          .map((path) => ({ kind: 'hide', path: mount.path + path.slice(mount.source.length) }))
      : [],
  );
  const plan: Mount[] = [];
  for (const mount of [...visible, ...covers].sort((a, b) => a.path.length - b.path.length)) {
    const outer = plan.findLast(({ path }) => isWithin(mount.path, path));
    const isShown = outer !== undefined && outer.kind !== 'hide';
    if (mount.kind === 'hide' ? outer?.kind === 'bind' : !isShown) plan.push(mount);
  }
  return plan;
}

export function mountArguments(plan: readonly Mount[]): string[] {
  const mounted = plan.flatMap((mount) => {
    if (mount.kind === 'bind') return ['--ro-bind', mount.source, mount.path];
    return mount.kind === 'link'
      ? ['--symlink', mount.target, mount.path]
      : ['--tmpfs', mount.path];
  });
  // A cover stays writable until the mount points inside it have been made.
  const sealed = plan.flatMap(({ kind, path }) => (kind === 'hide' ? ['--remount-ro', path] : []));
  return [...mounted, ...sealed];
}
