import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { HealthModule } from '../observability/health.module';
import { CatalogueService } from './catalogue.service';
import { RightsController } from './rights/rights.controller';
import { RightsService } from './rights/rights.service';

@Module({
  imports: [AccessModule, HealthModule],
  controllers: [RightsController],
  providers: [CatalogueService, RightsService],
  exports: [CatalogueService],
})
export class CatalogueModule {}
