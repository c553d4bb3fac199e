import { Module } from '@nestjs/common';
import { Settings } from '../../config/settings';
import { DisksModule } from '../disk/disks.module';
import { DisksService } from '../disk/disks.service';
import { EgressDialer } from '../egress/egress-dialer.service';
import { EgressModule } from '../egress/egress.module';
import { EnvironmentsModule } from '../environments/environments.module';
import { EnvironmentsService } from '../environments/environments.service';
import { probeBubblewrap } from './bwrap-probe';
import { BwrapBackend } from './bwrap.backend';
import { CacheCollector } from './cache-collector.service';
import { choosesE2b } from './e2b/e2b-form';
import { GuestFiles } from './guest-files.service';
import { LocalBackend } from './local.backend';
import { SandboxBackend } from './sandbox-backend';

async function chooseBackend(
  settings: Settings,
  environments: EnvironmentsService,
  guestFiles: GuestFiles,
  disks: DisksService,
  dialer: EgressDialer,
): Promise<SandboxBackend> {
  if (choosesE2b(settings)) {
    // The SDK is large, and the other backends do without it.
    const { E2bBackend } = await import('./e2b/e2b.backend.js');
    return new E2bBackend(settings);
  }
  return settings.sandbox.mode === 'local'
    ? new LocalBackend(settings, environments, guestFiles, disks)
    : new BwrapBackend(await probeBubblewrap(), settings, environments, guestFiles, disks, dialer);
}

@Module({
  imports: [EnvironmentsModule, EgressModule, DisksModule],
  providers: [
    CacheCollector,
    GuestFiles,
    {
      provide: SandboxBackend,
      inject: [Settings, EnvironmentsService, GuestFiles, DisksService, EgressDialer],
      useFactory: chooseBackend,
    },
  ],
  exports: [CacheCollector, SandboxBackend],
})
export class BackendsModule {}
