import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { KeysService } from '../../../access/keys/keys.service';
import { Settings } from '../../../config/settings';
import { EgressDialer } from '../../../sandbox/egress/egress-dialer.service';
import type { Instance, Policy, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import type { Declaration } from '../../../storage/uploads/stored-upload';
import type { DescribeOptions, Description, SourceKind } from '../source-kind';
import type { SourceRequest } from '../source-request.dto';
import { listingsOf } from './changes';
import {
  parseRemoteSource,
  type RemoteSource,
  remoteSource,
  secretsOf,
  shownUrl,
  urlWarnings,
} from './remote-address';
import { explain } from './remote-error';
import { RemoteInstance } from './remote-instance';
import type { RemoteServer } from './remote-server';

const POLICY_FIELDS = ['network', 'secrets', 'timeout', 'isolation'];

@Injectable()
export class RemoteSourceKind implements SourceKind<RemoteSource>, OnApplicationShutdown {
  readonly schema = remoteSource;
  readonly needsAdmin = true;
  readonly firstStage = 'Connecting to the server, and reading what it declares';
  private readonly instances = new Set<RemoteInstance>();

  constructor(
    private readonly dialer: EgressDialer,
    private readonly settings: Settings,
    keys: KeysService,
  ) {
    keys.onRevoked((id) => this.instances.forEach((instance) => instance.closeSessionsOf(id)));
  }

  resolve(request: SourceRequest): RemoteSource {
    return parseRemoteSource(request);
  }

  label({ url }: RemoteSource): string {
    return shownUrl(url);
  }

  secrets(source: RemoteSource): string[] {
    return secretsOf(source);
  }

  warnings({ url }: RemoteSource): string[] {
    return urlWarnings(url);
  }

  policyRefusal(policy: Policy): string | undefined {
    const refused = Object.keys(policy).filter((field) => !POLICY_FIELDS.includes(field));
    if (refused.length === 0) return undefined;
    return (
      `A remote server runs in no sandbox, so its policy cannot have "${refused.join('", "')}". ` +
      `Only these apply: ${POLICY_FIELDS.join(', ')}.`
    );
  }

  /** For a server with OAuth, the lock is the token issuer. Only that issuer is sent the client secret. */
  async describe(
    source: RemoteSource,
    options: DescribeOptions<RemoteSource>,
  ): Promise<Description> {
    const { previous } = options;
    const pinned = previous?.source.url === source.url ? previous.declaration : undefined;
    const server = await this.serverFor(source, options, pinned);
    try {
      const current = await server.readListings();
      const listings = pinned ? listingsOf(pinned) : current;
      if (Object.values(listings).flat().length === 0) {
        throw new Error('it declares no tool, resource or prompt');
      }
      return { listings, pins: [], ...(server.issuer && { lockfile: server.issuer }) };
    } catch (error) {
      throw new LoadError(explain(error, shownUrl(source.url), options.mask));
    } finally {
      void server.close();
    }
  }

  launch(source: RemoteSource, options: ProgramOptions, declaration: Declaration): Instance {
    const instance: RemoteInstance = new RemoteInstance({
      program: options,
      declaration,
      limits: this.settings.limits,
      load: () => this.serverFor(source, options, declaration),
      onClosed: () => this.instances.delete(instance),
    });
    this.instances.add(instance);
    return instance;
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.instances].map((instance) => instance.close()));
  }

  /** The SDK's client and undici are loaded only here, so that they slow no start. */
  private async serverFor(
    source: RemoteSource,
    program: ProgramOptions,
    pinned?: Declaration,
  ): Promise<RemoteServer> {
    const { RemoteServer } = await import('./remote-server.js');
    const { dialer, settings } = this;
    const issuer = pinned?.lockfile;
    return new RemoteServer({ source, program, dialer, limits: settings.limits, issuer });
  }
}
