import { Module } from '@nestjs/common';
import { SshModule } from '../ssh/ssh.module';
import { HostStatus } from './host-status.service';
import { JumpProbe } from './jump-probe.service';
import { Prober } from './prober.service';
import { StatusCache } from './status-cache.service';
import { StatusTools } from './status.tools';

@Module({
  imports: [SshModule],
  providers: [JumpProbe, Prober, StatusCache, HostStatus, StatusTools],
  exports: [StatusTools],
})
export class StatusModule {}
