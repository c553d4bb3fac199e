import { Module } from '@nestjs/common';
import { Settings } from '../../config/settings';
import { EgressDialer } from '../egress/egress-dialer.service';
import { EgressModule } from '../egress/egress.module';
import { CacheCollector } from '../environments/cache-collector.service';
import { EnvironmentsModule } from '../environments/environments.module';
import { EnvironmentsService } from '../environments/environments.service';
import { GuestFiles } from '../environments/guest-files.service';
import { DisksModule } from '../limits/disks.module';
import { DisksService } from '../limits/disks.service';
import { probeBubblewrap } from './bwrap/bwrap-probe';
import { BwrapBackend } from './bwrap/bwrap.backend';
import { choosesE2b } from './e2b/e2b-deployment';
import { LocalBackend } from './local/local.backend';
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
