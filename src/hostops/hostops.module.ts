import { Module } from '@nestjs/common';
import { StorageModule } from '../storage/storage.module';
import { CommandService } from './commands/command.service';
import { RunService } from './commands/run.service';
import { RunTools } from './commands/run.tools';
import { EditingModule } from './editing/editing.module';
import { FilesService } from './files/files.service';
import { FilesTools } from './files/files.tools';
import { AllJobsService } from './jobs/all-jobs.service';
import { AttachedJobsService } from './jobs/attached-jobs.service';
import { DetachedJobsService } from './jobs/detached/detached-jobs.service';
import { JobHostService } from './jobs/detached/job-host.service';
import { JobRecordStore } from './jobs/detached/job-record.store';
import { JobsController } from './jobs/jobs.controller';
import { JobsService } from './jobs/jobs.service';
import { JobsTools } from './jobs/jobs.tools';
import { RemoteShell } from './remote/remote-shell';
import { ShellProbe } from './remote/shell-probe.service';
import { SshShell } from './remote/ssh-shell.service';
import { SshModule } from './ssh/ssh.module';
import { HostStatus } from './status/host-status.service';
import { JumpProbe } from './status/jump-probe.service';
import { Prober } from './status/prober.service';
import { StatusCache } from './status/status-cache.service';
import { StatusTools } from './status/status.tools';

@Module({
  imports: [SshModule, EditingModule, StorageModule],
  controllers: [StatusTools, RunTools, FilesTools, JobsTools, JobsController],
  providers: [
    JumpProbe,
    Prober,
    StatusCache,
    HostStatus,
    { provide: RemoteShell, useClass: SshShell },
    ShellProbe,
    CommandService,
    RunService,
    FilesService,
    JobRecordStore,
    JobHostService,
    DetachedJobsService,
    AttachedJobsService,
    JobsService,
    AllJobsService,
  ],
})
export class HostOpsModule {}
