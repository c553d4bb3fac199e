import { Module, type OnModuleInit } from '@nestjs/common';
import { inToolset } from '../gateway/builtin-tool';
import { CatalogueService } from '../gateway/catalogue.service';
import { McpGatewayModule } from '../gateway/mcp-gateway.module';
import { EditingModule } from './editing/editing.module';
import { EditingTools } from './editing/editing.tools';
import { SshModule } from './ssh/ssh.module';
import { StatusModule } from './status/status.module';
import { StatusTools } from './status/status.tools';

@Module({
  imports: [McpGatewayModule, SshModule, StatusModule, EditingModule],
  providers: [],
})
export class HostOpsModule implements OnModuleInit {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly status: StatusTools,
    private readonly editing: EditingTools,
  ) {}

  onModuleInit(): void {
    this.catalogue.publish(inToolset('hostops', [...this.status.tools, ...this.editing.tools]));
  }
}
