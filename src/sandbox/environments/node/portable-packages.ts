const NAME = String.raw`(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*`;
const LOCATION = new RegExp(`^(?:node_modules/${NAME}(?:/node_modules/${NAME})*)?$`);

export const PACKAGE_NAME = new RegExp(`^${NAME}$`);

/** Whether an entry of a lock's `packages` is a package of its own, inside `node_modules`. */
export function isInstallable(location: string, entry: { readonly link?: unknown }): boolean {
  return LOCATION.test(location) && !entry.link;
}

/**
 * A lock's `packages` without addresses, links and places outside `node_modules`. npm then asks the
 * configured registry for each version, and still checks its hash.
 */
export function portablePackages<Entry extends { link?: unknown; resolved?: unknown }>(
  packages: Readonly<Record<string, Entry>>,
): Record<string, Entry> {
  return Object.fromEntries(
    Object.entries(packages)
      .filter(([location, entry]) => isInstallable(location, entry))
      .map(([location, entry]) => [location, { ...entry, resolved: undefined }]),
  );
}
