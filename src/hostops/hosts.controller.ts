import { Controller, Get, Param, Res, UseGuards } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { NotFoundError } from '../common/refusals';
import { Access } from '../http/access.decorator';
import { needsToolset, rethrowAsBadGateway } from '../http/toolset-routes';
import { HostKeys, offeredKeysSchema } from './editing/host-keys.service';
import { ManagedHosts } from './editing/managed-hosts.service';
import { type HostOverview, hostOverviewSchema, type OfferedKeys } from './hosts.dto';
import { publicHost } from './ssh/host';
import { HostDirectory } from './ssh/host-directory.service';
import { type HostCheck, HostChecks } from './status/host-checks.service';
import { HostStatus } from './status/host-status.service';
import { routeKey } from './status/prober.service';

function withDate({ at, ...check }: HostCheck): HostOverview['check'] {
  return { ...check, checked_at: new Date(at).toISOString() };
}

/** Only reads. Logins and changes are tool calls, so that approval rules and the call log cover them. */
@Controller('api/v1/hosts')
@UseGuards(needsToolset('hostops'))
export class HostsController {
  constructor(
    private readonly directory: HostDirectory,
    private readonly status: HostStatus,
    private readonly checks: HostChecks,
    private readonly managed: ManagedHosts,
    private readonly keys: HostKeys,
  ) {}

  /** List the SSH hosts with their latest checks. Stale checks are refreshed in the background. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: z.object({ items: z.array(hostOverviewSchema) }) })
  async list(): Promise<{ items: HostOverview[] }> {
    const declared = this.directory.snapshot().tree.aliases;
    const aliases = this.directory.aliases();
    const definitions = await this.managed.definitions();
    const { targets, skipped } = await this.status.resolveAll(aliases);
    this.checks.refreshStale(targets);
    const checks = this.checks.latest();
    const items = aliases.map((alias) => {
      const target = targets.find(({ host }) => host.alias === alias);
      const check = target && checks.get(routeKey(target.route));
      return {
        alias,
        host: target && publicHost(target.host),
        problem: skipped.find((each) => each.alias === alias)?.reason,
        check: check && withDate(check),
        checking: target !== undefined && this.checks.isChecking(target),
        file: declared.find((each) => each.alias === alias)?.file ?? '',
        managed: definitions.has(alias),
        definition: definitions.get(alias),
      };
    });
    return { items };
  }

  /** Fetch the keys that a host offers, and compare them with known_hosts. Nothing is trusted. */
  @Get(':alias/keys')
  @Access('admin')
  @ApiOkResponse({ standardSchema: offeredKeysSchema })
  readKeys(
    @Param('alias') alias: string,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<OfferedKeys> {
    if (!this.directory.aliases().includes(alias))
      throw new NotFoundError(`There is no host ${JSON.stringify(alias)}.`);
    const closed = new AbortController();
    reply.raw.once('close', () => closed.abort());
    return this.keys.offered(alias, closed.signal).catch(rethrowAsBadGateway);
  }
}
