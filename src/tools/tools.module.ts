import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { CallsModule } from '../calls/calls.module';
import { CatalogueModule } from '../catalogue/catalogue.module';
import { ActivityModule } from '../observability/activity.module';
import { HealthModule } from '../observability/health.module';
import { SandboxModule } from '../sandbox/sandbox.module';
import { SecretsModule } from '../secrets/secrets.module';
import { StorageModule } from '../storage/storage.module';
import { ArchiveFilesController } from './api/archive-files.controller';
import { ArchivesController } from './api/archives.controller';
import { OldRoutesController } from './api/old-routes.controller';
import { UploadQueryService } from './api/upload-query.service';
import { UploadSettingsController } from './api/upload-settings.controller';
import { UploadsController } from './api/uploads.controller';
import { ApplyController } from './apply/apply.controller';
import { ApplyService } from './apply/apply.service';
import { SECTIONS, SectionsService } from './apply/sections.service';
import { AuthoringTools } from './authoring/authoring.tools';
import { DataClearsService } from './lifecycle/data-clears.service';
import { SubmissionsService } from './lifecycle/submissions.service';
import { SweeperService } from './lifecycle/sweeper.service';
import { UploadsService } from './lifecycle/uploads.service';
import { VersionsService } from './lifecycle/versions.service';
import { PolicyService } from './policy/policy.service';
import { PreviewRequestsService } from './previews/preview-requests.service';
import { PreviewTokensService } from './previews/preview-tokens.service';
import { PreviewsController } from './previews/previews.controller';
import { PreviewsService } from './previews/previews.service';
import { PublisherService } from './publishing/publisher.service';
import { UploadProvider } from './publishing/upload-provider.service';
import { ArchivesService } from './sources/project/archives.service';
import { PROJECT_LANGUAGES } from './sources/project/project-source';
import { REGISTRIES } from './sources/package/package-source';
import { SOURCE_KINDS, SourcesService } from './sources/sources.service';

@Module({
  imports: [
    AccessModule,
    ActivityModule,
    CallsModule,
    CatalogueModule,
    HealthModule,
    SandboxModule,
    SecretsModule,
    StorageModule,
  ],
  controllers: [
    OldRoutesController,
    UploadsController,
    UploadSettingsController,
    ArchivesController,
    ArchiveFilesController,
    PreviewsController,
    ApplyController,
    AuthoringTools,
  ],
  providers: [
    UploadProvider,
    SourcesService,
    ...Object.values(SOURCE_KINDS),
    ...Object.values(PROJECT_LANGUAGES),
    ArchivesService,
    ...Object.values(REGISTRIES),
    PublisherService,
    SweeperService,
    DataClearsService,
    PolicyService,
    VersionsService,
    SubmissionsService,
    UploadsService,
    ApplyService,
    SectionsService,
    ...Object.values(SECTIONS),
    UploadQueryService,
    PreviewsService,
    PreviewRequestsService,
    PreviewTokensService,
  ],
})
export class ToolsModule {}
