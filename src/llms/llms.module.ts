import { Module, type OnModuleInit } from '@nestjs/common';
import { inToolset } from '../gateway/builtin-tool';
import { CatalogueService } from '../gateway/catalogue.service';
import { McpGatewayModule } from '../gateway/mcp-gateway.module';
import { StorageModule } from '../storage/storage.module';
import { LlmsTools } from './llms.tools';
import { ReadingService } from './reading.service';
import { FullTexts } from './search/full-texts.service';
import { SearchService } from './search/search.service';
import { AddedSources } from './sources/added-sources.store';
import { Indexes } from './sources/indexes.service';
import { SourcesService } from './sources/sources.service';
import { Verdicts } from './sources/verdicts.service';
import { Downloads } from './web/downloads.service';
import { HttpsClient } from './web/https-client.service';
import { Pages } from './web/pages.service';

@Module({
  imports: [McpGatewayModule, StorageModule],
  providers: [
    HttpsClient,
    Downloads,
    Pages,
    Indexes,
    AddedSources,
    Verdicts,
    SourcesService,
    FullTexts,
    SearchService,
    ReadingService,
    LlmsTools,
  ],
})
export class LlmsModule implements OnModuleInit {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly llms: LlmsTools,
  ) {}

  onModuleInit(): void {
    this.catalogue.publish(inToolset('llms', this.llms.tools));
  }
}
