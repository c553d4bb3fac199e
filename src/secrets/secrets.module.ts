import { Module } from '@nestjs/common';
import { ActivityModule } from '../observability/activity.module';
import { StorageModule } from '../storage/storage.module';
import { EncryptionService } from './encryption/encryption.service';
import { SecretsController } from './secrets.controller';
import { SecretsService } from './secrets.service';

@Module({
  imports: [ActivityModule, StorageModule],
  controllers: [SecretsController],
  providers: [EncryptionService, SecretsService],
  exports: [SecretsService],
})
export class SecretsModule {}
