import { Module } from '@nestjs/common';
import { StorageModule } from '../storage/storage.module';
import { DocsController } from './docs.controller';
import { LlmsTools } from './llms.tools';
import { ReadingService } from './reading.service';
import { SearchService } from './search.service';
import { IndexStore } from './search/index-store.service';
import { Indexes } from './sources/indexes.service';
import { SourceChecks } from './sources/source-checks.service';
import { SourcesService } from './sources/sources.service';
import { Downloads } from './web/downloads.service';
import { HttpsClient } from './web/https-client.service';
import { Pages } from './web/pages.service';

@Module({
  imports: [StorageModule],
  controllers: [LlmsTools, DocsController],
  providers: [
    HttpsClient,
    Downloads,
    Pages,
    IndexStore,
    Indexes,
    SourceChecks,
    SourcesService,
    SearchService,
    ReadingService,
  ],
})
export class LlmsModule {}
