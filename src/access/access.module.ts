import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { Settings } from '../config/settings';
import { AccessGuard } from './access.guard';
import { AccessService } from './access.service';
import { AdminKey, loadAdminKey } from './admin-key';

@Module({
  providers: [
    AccessService,
    { provide: AdminKey, inject: [Settings], useFactory: loadAdminKey },
    { provide: APP_GUARD, useClass: AccessGuard },
  ],
  exports: [AccessService, AdminKey],
})
export class AccessModule {}
