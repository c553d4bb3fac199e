import { Module } from '@nestjs/common';
import { FileUploadStore } from './file/file-upload.store';
import { UploadStore } from './upload-store';

@Module({
  providers: [{ provide: UploadStore, useClass: FileUploadStore }],
  exports: [UploadStore],
})
export class StorageModule {}
