import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { StorageModule } from '../storage/storage.module';
import { PageController } from './page.controller';
import { SignInController } from './sign-in.controller';
import { SignInService } from './sign-in.service';

@Module({
  imports: [AccessModule, StorageModule],
  controllers: [PageController, SignInController],
  providers: [SignInService],
})
export class ConsoleModule {}
