import { Module } from '@nestjs/common';
import { CatalogueModule } from '../catalogue/catalogue.module';
import { StorageModule } from '../storage/storage.module';
import { CommandService } from './commands/command.service';
import { HostLookupService } from './commands/host-lookup.service';
import { RunService } from './commands/run.service';
import { RunTools } from './commands/run.tools';
import { EditingTools } from './editing/editing.tools';
import { HostKeys } from './editing/host-keys.service';
import { KeyInstaller } from './editing/key-installer.service';
import { ManagedHosts } from './editing/managed-hosts.service';
import { FilesService } from './files/files.service';
import { FilesTools } from './files/files.tools';
import { HostsController } from './hosts.controller';
import { AttachedJobsService } from './jobs/attached-jobs.service';
import { DetachedJobsService } from './jobs/detached/detached-jobs.service';
import { JobHostService } from './jobs/detached/job-host.service';
import { JobRecordStore } from './jobs/detached/job-record.store';
import { JobsController } from './jobs/jobs.controller';
import { JobsService } from './jobs/jobs.service';
import { JobsTools } from './jobs/jobs.tools';
import { RemoteShell } from './remote/remote-shell.service';
import { ShellProbe } from './remote/shell-probe.service';
import { HostDirectory } from './ssh/host-directory.service';
import { Processes } from './ssh/processes.service';
import { Secrets } from './ssh/secrets.service';
import { SshClient } from './ssh/ssh-client.service';
import { HostChecks } from './status/host-checks.service';
import { HostStatus } from './status/host-status.service';
import { JumpProbe } from './status/jump-probe.service';
import { Prober } from './status/prober.service';
import { StatusTools } from './status/status.tools';

@Module({
  imports: [CatalogueModule, StorageModule],
  controllers: [
    StatusTools,
    RunTools,
    FilesTools,
    JobsTools,
    EditingTools,
    HostsController,
    JobsController,
  ],
  providers: [
    Processes,
    HostDirectory,
    HostLookupService,
    SshClient,
    Secrets,
    HostKeys,
    ManagedHosts,
    KeyInstaller,
    JumpProbe,
    Prober,
    HostChecks,
    HostStatus,
    RemoteShell,
    ShellProbe,
    CommandService,
    RunService,
    FilesService,
    JobRecordStore,
    JobHostService,
    DetachedJobsService,
    AttachedJobsService,
    JobsService,
  ],
})
export class HostOpsModule {}
