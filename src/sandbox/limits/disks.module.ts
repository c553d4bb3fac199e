import { Module } from '@nestjs/common';
import { DisksService } from './disks.service';

@Module({ providers: [DisksService], exports: [DisksService] })
export class DisksModule {}
