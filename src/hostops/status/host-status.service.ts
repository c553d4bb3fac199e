import { setMaxListeners } from 'node:events';
import { Injectable } from '@nestjs/common';
import type { CallContext } from '../../catalogue/call-context';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { type Host, publicHost } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import { SshConfig } from '../ssh/ssh-config.service';
import { Prober } from './prober.service';
import { StatusCache, type Statuses } from './status-cache.service';
import { findTargets, routeKey, type Skipped, type Target } from './target';
import { unknown, type Verdict } from './verdict';

// A type, since a tool's result must be assignable to a record.
type HostList = {
  checked_ago: number;
  hosts: (Host & Pick<Verdict, 'status'>)[];
  skipped?: Skipped[];
};

@Injectable()
export class HostStatus {
  constructor(
    private readonly settings: Settings,
    private readonly config: SshConfig,
    private readonly directory: HostDirectory,
    private readonly prober: Prober,
    private readonly cache: StatusCache,
  ) {}

  async get(alias: string): Promise<Host> {
    return publicHost(await this.directory.require(alias));
  }

  async list(refresh: boolean, { signal, mayUseHost }: CallContext): Promise<HostList> {
    const all = await this.listAll(refresh, signal);
    const inReach = ({ alias }: { alias: string }): boolean => mayUseHost?.(alias) ?? true;
    const skipped = all.skipped?.filter(inReach) ?? [];
    // A fault that hides every host, such as a typing error in the config, is no empty list.
    if (all.hosts.length === 0 && skipped[0]) throw new ToolFailure(skipped[0].reason);
    const hosts = all.hosts.filter(inReach);
    return { checked_ago: all.checked_ago, hosts, ...(skipped[0] && { skipped }) };
  }

  async check(
    aliases: string[],
    deep: boolean,
    signal: AbortSignal,
  ): Promise<({ alias: string } & Verdict)[]> {
    const { targets, skipped } = await findTargets(this.directory, [...new Set(aliases)]);
    const verdicts = await this.probe(targets, deep, signal);
    for (const { alias, reason } of skipped) verdicts.set(alias, unknown(reason));
    return aliases.map((alias) => ({ alias, ...(verdicts.get(alias) as Verdict) }));
  }

  private async listAll(refresh: boolean, signal: AbortSignal): Promise<HostList> {
    const cached = refresh ? undefined : await this.freshStatuses();
    const { digest } = this.config.snapshot();
    if (cached?.configDigest === digest) return listOf(cached.hosts, ageOf(cached));

    const { targets, skipped } = await findTargets(this.directory, this.directory.aliases());
    // Not cached: the earlier statuses are good again once a broken config is mended.
    if (targets.length === 0 && skipped[0]) return { checked_ago: 0, hosts: [], skipped };
    const probed = cached ? undefined : await this.probe(targets, false, signal);
    const earlier = new Map(cached?.hosts.map(({ route, status }) => [route, status]));
    const hosts = targets.map((target) => {
      const route = routeKey(target.route);
      const status = probed?.get(target.host.alias)?.status ?? earlier.get(route) ?? 'unknown';
      return { host: publicHost(target.host), route, status };
    });
    const checkedAt = cached?.checkedAt ?? Date.now();
    await this.cache.write({ checkedAt, configDigest: skipped[0] ? null : digest, hosts });
    return { ...listOf(hosts, cached ? ageOf(cached) : 0), skipped };
  }

  private async probe(
    targets: Target[],
    deep: boolean,
    signal: AbortSignal,
  ): Promise<Map<string, Verdict>> {
    setMaxListeners(0, signal); // Each of the processes listens.
    const verdicts = await (deep
      ? this.prober.logIn(targets, signal)
      : this.prober.reach(targets, signal));
    // A probe that was cut short looks like a host that is down.
    if (signal.aborted) throw new ToolFailure(CANCELLED);
    return verdicts;
  }

  private async freshStatuses(): Promise<Statuses | undefined> {
    const statuses = await this.cache.read();
    // An empty list has no status to save anyone a wait.
    if (!statuses?.hosts.length) return undefined;
    const age = ageOf(statuses);
    return age >= 0 && age < this.settings.hostops.statusSeconds ? statuses : undefined;
  }
}

function ageOf({ checkedAt }: Statuses): number {
  return (Date.now() - checkedAt) / 1000;
}

function listOf(hosts: Statuses['hosts'], age: number): HostList {
  return { checked_ago: age, hosts: hosts.map(({ host, status }) => ({ ...host, status })) };
}
