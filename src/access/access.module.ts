import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { Settings } from '../config/settings';
import { StorageModule } from '../storage/storage.module';
import { AccessGuard } from './access.guard';
import { AccessService } from './access.service';
import { AdminKey, loadAdminKey } from './admin-key';
import { KeysController } from './keys/keys.controller';
import { KeysService } from './keys/keys.service';
import { LastUseService } from './keys/last-use.service';
import { TokensService } from './oauth/tokens.service';
import { OpenResponses } from './open-responses.service';
import { RightsCache } from './rights-cache.service';
import { RolesController } from './roles/roles.controller';
import { RolesService } from './roles/roles.service';

@Module({
  imports: [StorageModule],
  controllers: [KeysController, RolesController],
  providers: [
    AccessService,
    KeysService,
    LastUseService,
    RolesService,
    RightsCache,
    TokensService,
    OpenResponses,
    { provide: AdminKey, inject: [Settings], useFactory: loadAdminKey },
    { provide: APP_GUARD, useClass: AccessGuard },
  ],
  exports: [AccessService, AdminKey, KeysService, RightsCache, RolesService, TokensService],
})
export class AccessModule {}
