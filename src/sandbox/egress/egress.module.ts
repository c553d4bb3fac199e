import { Module } from '@nestjs/common';
import { EgressDialer } from './egress-dialer.service';

@Module({ providers: [EgressDialer], exports: [EgressDialer] })
export class EgressModule {}
