import { Module } from '@nestjs/common';
import { SandboxModule } from '../sandbox/sandbox.module';
import { StorageModule } from '../storage/storage.module';
import { AboutController } from './about.controller';
import { OpenApiService } from './openapi.service';

/** What the server says of itself. */
@Module({
  imports: [SandboxModule, StorageModule],
  controllers: [AboutController],
  providers: [OpenApiService],
})
export class AboutModule {}
