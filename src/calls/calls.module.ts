import { Module, type Type } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { CatalogueModule } from '../catalogue/catalogue.module';
import { FilesModule } from '../files/files.module';
import { ActivityModule } from '../observability/activity.module';
import type { CallStep } from './call';
import { CallBodyReader } from './call-body.service';
import { CallRegistry } from './call-registry.service';
import { CallService, STEPS } from './call.service';
import { CallsController } from './calls.controller';
import { CallToolStep } from './discovery/call-tool.step';
import { DiscoveryTools } from './discovery/discovery.tools';
import { CallFormReader } from './files/call-form.service';
import { FileResources } from './files/file-resources.service';
import { FilesStep } from './files/files.step';
import { QueueSize } from './queue-size.service';
import { RateLimiter } from './rate-limiter';
import { AuthoriseStep } from './steps/authorise.step';
import { HostsStep } from './steps/hosts.step';
import { LimitStep } from './steps/limit.step';
import { MaskStep } from './steps/mask.step';
import { RecordStep } from './steps/record.step';

/** A call passes these from first to last, and then runs. Its result comes back from last to first. */
const CALL_STEPS: Type<CallStep>[] = [
  CallToolStep, // unwraps `call_tool`
  RecordStep, // writes the call log
  AuthoriseStep, // finds what the caller names
  LimitStep, // applies rate and size limits
  HostsStep, // checks the SSH hosts
  FilesStep, // passes files in and out
  MaskStep, // hides secrets
];

@Module({
  imports: [AccessModule, ActivityModule, CatalogueModule, FilesModule],
  controllers: [CallsController, DiscoveryTools],
  providers: [
    CallService,
    CallRegistry,
    CallBodyReader,
    CallFormReader,
    FileResources,
    QueueSize,
    RateLimiter,
    ...CALL_STEPS,
    { provide: STEPS, inject: CALL_STEPS, useFactory: (...steps: CallStep[]) => steps },
  ],
  exports: [CallService, CallRegistry, CallBodyReader],
})
export class CallsModule {}
