import { createHash } from 'node:crypto';
import { ToolFailure } from '../../common/tool-error';
import type { ResolvedHost } from '../ssh/host';
import type { HostDirectory, Route } from '../ssh/host-directory.service';

/** A host to probe, with the route that ends in it. */
export interface Target {
  readonly host: ResolvedHost;
  readonly route: Route;
}

export interface Skipped {
  readonly alias: string;
  readonly reason: string;
}

export async function findTargets(
  directory: HostDirectory,
  aliases: readonly string[],
): Promise<{ targets: Target[]; skipped: Skipped[] }> {
  const found = await Promise.all(
    aliases.map(async (alias): Promise<Target | Skipped> => {
      try {
        return { host: await directory.require(alias), route: await directory.route(alias) };
      } catch (error) {
        if (error instanceof ToolFailure) return { alias, reason: error.message };
        throw error;
      }
    }),
  );
  return {
    targets: found.filter((entry) => 'host' in entry),
    skipped: found.filter((entry) => 'reason' in entry),
  };
}

/** Changes when any hop is repointed, or logged in to as someone else. */
export function routeKey(route: Route): string {
  const hops = route.map(({ host: { alias, hostname, port, user, options } }) => [
    ...[alias, hostname, port, user],
    ...['proxycommand', 'identityfile'].map((keyword) => options.get(keyword)),
  ]);
  return createHash('sha256').update(JSON.stringify(hops)).digest('base64url');
}
