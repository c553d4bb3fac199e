import { join } from 'node:path';
import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { z } from 'zod';
import { CheckCache, type Dated, isFresh } from '../../common/check-cache';
import { runtimeDirectory } from '../../common/runtime-directory';
import { sha256 } from '../../common/sha256';
import { Settings } from '../../config/settings';
import { HostDirectory } from '../ssh/host-directory.service';
import { type ProbeResult, probeResultSchema } from './probe-result';
import { Prober, routeKey, type Target } from './prober.service';

export const hostCheckSchema = probeResultSchema.extend({
  deep: z.boolean().describe('Whether a login was tried, or only the port'),
});
export type HostCheck = Dated<z.output<typeof hostCheckSchema>>;

/** With a shorter HOSTOPS_MCP_CACHE_TTL, a page that polls would probe without end. */
const MIN_BACKGROUND_SECONDS = 60;

/** Probes hosts, and remembers the latest result of each route. */
@Injectable()
export class HostChecks implements OnModuleDestroy {
  private readonly logger = new Logger(HostChecks.name);
  private readonly stopping = new AbortController();
  private readonly cache = new CheckCache(
    () => this.sharedFile('checks'),
    hostCheckSchema,
    ({ message }) => this.logger.warn(`Host checks are not cached: ${message}`),
  );

  constructor(
    private readonly settings: Settings,
    private readonly directory: HostDirectory,
    private readonly prober: Prober,
  ) {}

  /** By `routeKey`. */
  latest(): Map<string, HostCheck> {
    return this.cache.read();
  }

  isChecking({ route }: Target): boolean {
    return this.cache.isChecking(routeKey(route));
  }

  /** The results by alias. */
  async probe(
    targets: Target[],
    deep: boolean,
    signal: AbortSignal,
  ): Promise<Map<string, ProbeResult>> {
    const results = new Map<string, ProbeResult>();
    await this.cache.run(
      targets.map(({ route }) => routeKey(route)),
      (report) =>
        this.prober.probe(targets, deep, signal, ({ host, route }, result) => {
          results.set(host.alias, result);
          report(routeKey(route), { ...result, deep });
        }),
      // Keep a login's result over a port check that finished while it ran.
      deep,
    );
    return results;
  }

  /** Starts to probe the ports of those that have no recent check, and does not wait. */
  refreshStale(targets: Target[]): void {
    const seconds = Math.max(this.settings.hostops.statusSeconds, MIN_BACKGROUND_SECONDS);
    const checks = this.latest();
    const stale = targets.filter((target) => {
      const check = checks.get(routeKey(target.route));
      return !(check && isFresh(check, seconds)) && !this.isChecking(target);
    });
    const { signal } = this.stopping;
    this.probe(stale, false, signal).catch(({ message }: Error) => {
      if (!signal.aborted) this.logger.warn(`Hosts were not checked: ${message}`);
    });
  }

  /** All servers of one user and SSH config share it. */
  sharedFile(name: string): string {
    const config = sha256(this.directory.paths.configFile);
    return join(runtimeDirectory(), `${name}-${config.slice(0, 16)}.json`);
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }
}
