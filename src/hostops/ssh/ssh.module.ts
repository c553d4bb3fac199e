import { Module } from '@nestjs/common';
import { HostDirectory } from './host-directory.service';
import { Logins } from './logins.service';
import { Processes } from './processes.service';
import { Secrets } from './secrets.service';
import { SshClient } from './ssh-client.service';
import { SshConfig } from './ssh-config.service';

@Module({
  providers: [SshConfig, Processes, HostDirectory, SshClient, Logins, Secrets],
  exports: [SshConfig, HostDirectory, SshClient, Logins, Secrets],
})
export class SshModule {}
