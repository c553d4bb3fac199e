import { Global, Module } from '@nestjs/common';
import { TracingService } from './tracing/tracing.service';

// Nest stops global modules last, so the spans that the others end as they stop are still sent.
@Global()
@Module({ providers: [TracingService], exports: [TracingService] })
export class TracingModule {}
