import { Module, type OnModuleInit } from '@nestjs/common';
import { inToolset } from '../gateway/builtin-tool';
import { CatalogueService } from '../gateway/catalogue.service';
import { McpGatewayModule } from '../gateway/mcp-gateway.module';
import { SshModule } from './ssh/ssh.module';

@Module({
  imports: [McpGatewayModule, SshModule],
  providers: [],
})
export class HostOpsModule implements OnModuleInit {
  constructor(private readonly catalogue: CatalogueService) {}

  onModuleInit(): void {
    this.catalogue.publish(inToolset('hostops', []));
  }
}
