import { Module } from '@nestjs/common';
import { SandboxModule } from '../sandbox/sandbox.module';
import { StorageModule } from '../storage/storage.module';
import { AboutController } from './about.controller';
import { OpenApiService } from './openapi.service';

/** Serves the server's version, URLs and OpenAPI document. */
@Module({
  imports: [SandboxModule, StorageModule],
  controllers: [AboutController],
  providers: [OpenApiService],
})
export class AboutModule {}
