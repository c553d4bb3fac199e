import type { Caller } from '../../access/caller';
import { runbookRights } from '../../access/rights';
import type { CatalogueTool, Origin } from '../catalogue-entry';
import type { CatalogueService } from '../catalogue.service';
import { hostTestFor } from '../tool-hosts';

/** A caller with a single grant, and the runbooks through which it acts. */
export interface Step {
  readonly caller: Caller;
  readonly through: readonly string[];
}

/**
 * The caller itself, then each grant of each runbook that it can trigger, by the shortest path.
 * Prompts and resources may use `box.call` too, but only a client can request them.
 */
export function stepsFrom(
  catalogue: CatalogueService,
  first: Caller,
  maxDepth: number,
  isClient: boolean,
): Step[] {
  const steps: Step[] = [{ caller: first, through: [] }];
  const seen = new Set<string>();
  for (const { caller, through } of steps) {
    // An admin needs no runbook to reach anything.
    if (through.length >= maxDepth || !caller.permissions) break;
    for (const origin of catalogue.runbooksFor(caller, isClient && through.length === 0)) {
      if (seen.has(origin.upload)) continue;
      seen.add(origin.upload);
      const path = [...through, origin.upload];
      steps.push(...nestedCallers(origin).map((nested) => ({ caller: nested, through: path })));
    }
  }
  return steps;
}

function nestedCallers({ upload, grants = [] }: Origin): Caller[] {
  return grants.map((grant) => ({ id: `runbook:${upload}`, ...runbookRights([grant]) }));
}

export function usesHosts({ scope, hostArgument }: CatalogueTool): boolean {
  return hostArgument !== undefined || scope === 'hosts:read' || scope === 'hosts:run';
}

/** What `AuthoriseStep` and `HostsStep` would decide. */
export function mayRun(
  catalogue: CatalogueService,
  caller: Caller,
  name: string,
  host?: string,
): boolean {
  const tool = catalogue.findFor(caller, 'tools', name);
  if (!tool || host === undefined || !usesHosts(tool)) return tool !== undefined;
  return hostTestFor(caller, tool, name)?.(host) ?? true;
}

/** Whether an upload's grants lead to this host, by any tool. */
export function reachesHost(
  catalogue: CatalogueService,
  origin: Origin,
  host: string,
  maxDepth: number,
): boolean {
  const steps = nestedCallers(origin).flatMap((each) =>
    stepsFrom(catalogue, each, maxDepth - 1, false),
  );
  return steps.some(({ caller }) =>
    catalogue.listFor(caller, 'tools').some(({ name }) => {
      const tool = catalogue.findFor(caller, 'tools', name);
      return tool && usesHosts(tool) && mayRun(catalogue, caller, name, host);
    }),
  );
}
