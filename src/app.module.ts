import { type DynamicModule, Module } from '@nestjs/common';
import { AboutModule } from './about/about.module';
import { SettingsModule, type SettingsSource } from './config/settings.module';
import { ConsoleModule } from './console/console.module';
import { McpGatewayModule } from './gateway/mcp-gateway.module';
import { HostOpsModule } from './hostops/hostops.module';
import { LlmsModule } from './llms/llms.module';
import { LoggingModule } from './observability/logging.module';
import { RunningModule } from './running/running.module';
import { ToolsModule } from './tools/tools.module';

@Module({
  imports: [
    AboutModule,
    ConsoleModule,
    LoggingModule,
    McpGatewayModule,
    ToolsModule,
    HostOpsModule,
    LlmsModule,
    RunningModule,
  ],
})
export class AppModule {
  static async forRoot(source: SettingsSource): Promise<DynamicModule> {
    return { module: AppModule, imports: [await SettingsModule.forRoot(source)] };
  }
}
