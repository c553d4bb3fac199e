import { Module } from '@nestjs/common';
import { BackendsModule } from './backends/backends.module';
import { DisksModule } from './limits/disks.module';
import { SandboxService } from './sandbox.service';

@Module({
  imports: [BackendsModule, DisksModule],
  providers: [SandboxService],
  exports: [BackendsModule, DisksModule, SandboxService],
})
export class SandboxModule {}
