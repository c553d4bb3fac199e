import { Module } from '@nestjs/common';
import { StorageModule } from '../storage/storage.module';
import { ActivityController } from './activity/activity.controller';
import { ActivityService } from './activity/activity.service';
import { CallLogService } from './activity/call-log.service';
import { MetricsController } from './metrics.controller';
import { MetricsService } from './metrics/metrics.service';

@Module({
  imports: [StorageModule],
  controllers: [ActivityController, MetricsController],
  providers: [ActivityService, CallLogService, MetricsService],
  exports: [CallLogService, MetricsService],
})
export class ActivityModule {}
