import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { ActivityModule } from '../observability/activity.module';
import { FileStore } from './file-store.service';
import { FilesDirectory } from './files-directory.service';
import { FilesController } from './files.controller';

@Module({
  imports: [AccessModule, ActivityModule],
  controllers: [FilesController],
  providers: [FilesDirectory, FileStore],
  exports: [FilesDirectory, FileStore],
})
export class FilesModule {}
