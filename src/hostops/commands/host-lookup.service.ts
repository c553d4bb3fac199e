import { Injectable } from '@nestjs/common';
import type { HostLookup } from '../../catalogue/catalogue-entry';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { endpointOf } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import { selectHosts } from './run.service';

/** Tells approval rules which hosts a call is for. */
@Injectable()
export class HostLookupService implements HostLookup {
  constructor(
    private readonly directory: HostDirectory,
    catalogue: CatalogueService,
  ) {
    catalogue.hosts = this;
  }

  aliases(): string[] {
    return this.directory.aliases();
  }

  select(patterns: readonly string[], mayUse?: (alias: string) => boolean): string[] {
    return selectHosts(
      patterns,
      this.aliases().filter((alias) => mayUse?.(alias) ?? true),
    );
  }

  async addressOf(alias: string): Promise<string | undefined> {
    if (!this.aliases().includes(alias)) return undefined;
    const route = await this.directory.requireRoute(alias);
    const hops = route.map(({ host }) => `${host.user}@${endpointOf(host)}`);
    return hops.reverse().join(' via ');
  }
}
