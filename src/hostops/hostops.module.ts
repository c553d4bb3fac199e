import { Module, type OnModuleInit } from '@nestjs/common';
import { inToolset } from '../gateway/builtin-tool';
import { CatalogueService } from '../gateway/catalogue.service';
import { McpGatewayModule } from '../gateway/mcp-gateway.module';
import { StorageModule } from '../storage/storage.module';
import { CommandService } from './commands/command.service';
import { RunService } from './commands/run.service';
import { RunTools } from './commands/run.tools';
import { EditingModule } from './editing/editing.module';
import { EditingTools } from './editing/editing.tools';
import { FilesService } from './files/files.service';
import { FilesTools } from './files/files.tools';
import { JobsController } from './jobs/jobs.controller';
import { jobProviders } from './jobs/jobs.providers';
import { JobsTools } from './jobs/jobs.tools';
import { RemoteShell } from './remote/remote-shell';
import { ShellProbe } from './remote/shell-probe.service';
import { SshShell } from './remote/ssh-shell.service';
import { SshModule } from './ssh/ssh.module';
import { StatusModule } from './status/status.module';
import { StatusTools } from './status/status.tools';
import { withinReach } from './within-reach';

@Module({
  imports: [McpGatewayModule, SshModule, StatusModule, EditingModule, StorageModule],
  controllers: [JobsController],
  providers: [
    { provide: RemoteShell, useClass: SshShell },
    ShellProbe,
    CommandService,
    RunService,
    RunTools,
    FilesService,
    FilesTools,
    ...jobProviders,
  ],
})
export class HostOpsModule implements OnModuleInit {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly status: StatusTools,
    private readonly runs: RunTools,
    private readonly files: FilesTools,
    private readonly jobs: JobsTools,
    private readonly editing: EditingTools,
  ) {}

  onModuleInit(): void {
    const tools = [this.status, this.runs, this.files, this.jobs, this.editing].flatMap(
      (topic) => topic.tools,
    );
    this.catalogue.publish(inToolset('hostops', tools.map(withinReach)));
  }
}
