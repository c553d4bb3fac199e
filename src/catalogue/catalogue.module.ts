import { Module } from '@nestjs/common';
import { HealthModule } from '../observability/health.module';
import { CatalogueService } from './catalogue.service';

@Module({ imports: [HealthModule], providers: [CatalogueService], exports: [CatalogueService] })
export class CatalogueModule {}
