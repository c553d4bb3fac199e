import { Module } from '@nestjs/common';
import { BackendsModule } from './backends/backends.module';
import { SandboxService } from './sandbox.service';

@Module({
  imports: [BackendsModule],
  providers: [SandboxService],
  exports: [SandboxService],
})
export class SandboxModule {}
