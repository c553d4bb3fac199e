import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { SandboxModule } from '../sandbox/sandbox.module';
import { StorageModule } from '../storage/storage.module';
import { AboutController } from './about.controller';
import { OpenApiController } from './openapi.controller';

/** What the server says of itself. */
@Module({
  imports: [DiscoveryModule, SandboxModule, StorageModule],
  controllers: [AboutController, OpenApiController],
})
export class AboutModule {}
