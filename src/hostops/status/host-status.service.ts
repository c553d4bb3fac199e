import { readFileSync } from 'node:fs';
import { Injectable, Logger } from '@nestjs/common';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { attempt } from '../../common/attempt';
import { isFresh } from '../../common/check-cache';
import { replaceFile } from '../../common/disk';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { type Host, hostSchema, publicHost } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import type { FailureCause } from '../ssh/ssh-failure';
import { type HostCheck, HostChecks } from './host-checks.service';
import { type ProbeResult, statusSchema, unknown } from './probe-result';
import { routeKey, type Target } from './prober.service';

const statusesSchema = z.object({
  /** Milliseconds since the epoch. */
  checkedAt: z.number(),
  /** Of the config that `hosts` lists in full; null where some alias could not be resolved. */
  configDigest: z.string().nullable(),
  hosts: z.array(z.object({ host: hostSchema, route: z.string(), status: statusSchema })),
});

type Statuses = z.infer<typeof statusesSchema>;

export const listHostsResult = z.object({
  checked_ago: z.number().describe('Age of the statuses in seconds'),
  hosts: z.array(hostSchema.extend({ status: statusSchema })),
  skipped: z
    .array(z.object({ alias: z.string(), reason: z.string() }))
    .optional()
    .describe('Aliases that ssh cannot use'),
});

type HostList = z.output<typeof listHostsResult>;
type Checked = Pick<ProbeResult, 'status' | 'detail'> & { alias: string };
type Skipped = NonNullable<HostList['skipped']>[number];

/** A login that fails in one of these ways has reached the host's port. */
const AFTER_CONNECTING: readonly (FailureCause | undefined)[] = [
  'changed_key',
  'unknown_key',
  'login_refused',
  'no_algorithm',
];

@Injectable()
export class HostStatus {
  private readonly logger = new Logger(HostStatus.name);

  constructor(
    private readonly settings: Settings,
    private readonly directory: HostDirectory,
    private readonly checks: HostChecks,
  ) {}

  async get(alias: string): Promise<Host> {
    return publicHost(await this.directory.require(alias));
  }

  async list(refresh: boolean, { signal, mayUseHost }: CallContext): Promise<HostList> {
    const all = await this.listAll(refresh, signal);
    const isPermitted = ({ alias }: { alias: string }): boolean => mayUseHost?.(alias) ?? true;
    const skipped = all.skipped?.filter(isPermitted) ?? [];
    // A fault that hides every host, such as a typing error in the config, is no empty list.
    if (all.hosts.length === 0 && skipped[0]) throw new ToolFailure(skipped[0].reason);
    const hosts = all.hosts.filter(isPermitted);
    return { checked_ago: all.checked_ago, hosts, ...(skipped[0] && { skipped }) };
  }

  async check(aliases: string[], deep: boolean, signal: AbortSignal): Promise<Checked[]> {
    const { targets, skipped } = await this.resolveAll([...new Set(aliases)]);
    const results = await this.checks.probe(targets, deep, signal);
    for (const { alias, reason } of skipped) results.set(alias, unknown(reason));
    return aliases.map((alias) => {
      const { status, detail } = results.get(alias) as ProbeResult;
      return { alias, status, detail };
    });
  }

  private async listAll(refresh: boolean, signal: AbortSignal): Promise<HostList> {
    const cached = refresh ? undefined : this.freshStatuses();
    const { digest } = this.directory.snapshot();
    if (cached?.configDigest === digest) return this.listOf(cached.hosts, ageOf(cached));

    const { targets, skipped } = await this.resolveAll(this.directory.aliases());
    // Not cached: the earlier statuses are good again once a broken config is fixed.
    if (targets.length === 0 && skipped[0]) return { checked_ago: 0, hosts: [], skipped };
    const probed = cached ? undefined : await this.checks.probe(targets, false, signal);
    const earlier = new Map(cached?.hosts.map(({ route, status }) => [route, status]));
    const hosts = targets.map((target) => {
      const route = routeKey(target.route);
      const status = probed?.get(target.host.alias)?.status ?? earlier.get(route) ?? 'unknown';
      return { host: publicHost(target.host), route, status };
    });
    const checkedAt = cached?.checkedAt ?? Date.now();
    await this.writeCache({ checkedAt, configDigest: skipped[0] ? null : digest, hosts });
    return { ...this.listOf(hosts, cached ? ageOf(cached) : 0), skipped };
  }

  /** Updates the cached list with the results of single checks. */
  private listOf(entries: Statuses['hosts'], age: number): HostList {
    const checks = this.checks.latest();
    const hosts = entries.map(({ host, route, status }) => {
      const check = checks.get(route);
      const counts = check && isFresh(check, this.settings.hostops.statusSeconds);
      return { ...host, status: counts ? portStatus(check) : status };
    });
    return { checked_ago: age, hosts };
  }

  async resolveAll(aliases: string[]): Promise<{ targets: Target[]; skipped: Skipped[] }> {
    const { directory } = this;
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
    const targets = found.filter((entry) => 'host' in entry);
    return { targets, skipped: found.filter((entry) => 'reason' in entry) };
  }

  private cacheFile(): string {
    return this.checks.sharedFile('statuses');
  }

  private async writeCache(statuses: Statuses): Promise<void> {
    try {
      await replaceFile(this.cacheFile(), JSON.stringify(statuses));
    } catch (error) {
      this.logger.warn(`Host statuses are not cached: ${(error as Error).message}`);
    }
  }

  /** Undefined where the cache is missing, corrupt or too old. */
  private freshStatuses(): Statuses | undefined {
    const statuses = attempt(() =>
      statusesSchema.parse(JSON.parse(readFileSync(this.cacheFile(), 'utf8'))),
    );
    // An empty list is not worth keeping: the first host to be added would show as unknown.
    if (!statuses?.hosts.length) return undefined;
    const age = ageOf(statuses);
    return age >= 0 && age < this.settings.hostops.statusSeconds ? statuses : undefined;
  }
}

function ageOf({ checkedAt }: Statuses): number {
  return (Date.now() - checkedAt) / 1000;
}

/** The list says whether a host answers, and promises no login. */
function portStatus({ status, cause, at_jump }: HostCheck): HostCheck['status'] {
  return AFTER_CONNECTING.includes(cause) && !at_jump ? 'available' : status;
}
