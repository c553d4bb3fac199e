import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { CallsModule } from '../calls/calls.module';
import { ActivityModule } from '../observability/activity.module';
import { SandboxModule } from '../sandbox/sandbox.module';
import { StorageModule } from '../storage/storage.module';
import { CancelService } from './cancel.service';
import { RunningController } from './running.controller';
import { RunningService } from './running.service';

@Module({
  imports: [AccessModule, ActivityModule, CallsModule, SandboxModule, StorageModule],
  controllers: [RunningController],
  providers: [CancelService, RunningService],
})
export class RunningModule {}
