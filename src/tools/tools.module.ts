import { Module } from '@nestjs/common';
import { McpGatewayModule } from '../gateway/mcp-gateway.module';
import { HealthModule } from '../observability/health.module';
import { SandboxModule } from '../sandbox/sandbox.module';
import { StorageModule } from '../storage/storage.module';
import { ImportService } from './import.service';
import { OldRoutesController } from './old-routes.controller';
import { PublisherService } from './publisher.service';
import { UploadsService } from './uploads.service';

@Module({
  imports: [HealthModule, McpGatewayModule, SandboxModule, StorageModule],
  controllers: [OldRoutesController],
  providers: [ImportService, PublisherService, UploadsService],
})
export class ToolsModule {}
