import { Module } from '@nestjs/common';
import { SshModule } from '../ssh/ssh.module';
import { EditingTools } from './editing.tools';
import { HostKeys } from './host-keys.service';
import { KeyInstaller } from './key-installer.service';
import { KeyScanner } from './key-scanner.service';
import { ManagedHosts } from './managed-hosts.service';

@Module({
  imports: [SshModule],
  controllers: [EditingTools],
  providers: [KeyScanner, HostKeys, ManagedHosts, KeyInstaller],
})
export class EditingModule {}
