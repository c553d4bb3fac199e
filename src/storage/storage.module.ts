import { Module } from '@nestjs/common';
import { Settings, SettingsError } from '../config/settings';
import { FileUploadStore } from './file/file-upload.store';
import { UploadStore } from './upload-store';

function createStore(settings: Settings): UploadStore {
  if (settings.storage.inFile === false) {
    throw new SettingsError([
      'STORE_IN_FILE=false: the file is the only store; remove the setting',
    ]);
  }
  return new FileUploadStore(settings);
}

@Module({
  providers: [{ provide: UploadStore, inject: [Settings], useFactory: createStore }],
  exports: [UploadStore],
})
export class StorageModule {}
