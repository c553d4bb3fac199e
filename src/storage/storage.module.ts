import { Module, type OnApplicationShutdown } from '@nestjs/common';
import { Settings } from '../config/settings';
import { EncryptionService } from './encryption.service';
import { openStore } from './open-store';
import { Store } from './store';

@Module({
  providers: [{ provide: Store, inject: [Settings], useFactory: openStore }, EncryptionService],
  exports: [Store, EncryptionService],
})
export class StorageModule implements OnApplicationShutdown {
  constructor(private readonly store: Store) {}

  onApplicationShutdown(): Promise<void> {
    return this.store.close();
  }
}
