import { Module, type Type } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { CatalogueModule } from '../catalogue/catalogue.module';
import { FilesModule } from '../files/files.module';
import { ActivityModule } from '../observability/activity.module';
import { TracingModule } from '../observability/tracing.module';
import { StorageModule } from '../storage/storage.module';
import { ApprovalsController } from './approvals/approvals.controller';
import { ApprovalsService } from './approvals/approvals.service';
import { ApproveStep } from './approvals/approve.step';
import { PendingCalls } from './approvals/pending-calls.service';
import { ApprovalRulesController } from './approvals/rules.controller';
import { RulesService } from './approvals/rules.service';
import { WebhookService } from './approvals/webhook.service';
import { BackgroundStep } from './background/background.step';
import { BackgroundTools } from './background/background.tools';
import { CallQuestions } from './background/call-questions.service';
import { CallRecords } from './background/call-records.service';
import { HeldCalls } from './background/held-calls.service';
import { OwnCalls } from './background/own-calls.service';
import { RecoveryService } from './background/recovery.service';
import { StartStep } from './background/start.step';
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
import { InputRoundsService } from './input-rounds.service';
import { QuestionsController } from './questions.controller';
import { QueueSize } from './queue-size.service';
import { RateLimiter } from './rate-limiter';
import { RestCalls } from './rest-calls.service';
import { AuthoriseStep } from './steps/authorise.step';
import { HostsStep } from './steps/hosts.step';
import { LimitStep } from './steps/limit.step';
import { MaskStep } from './steps/mask.step';
import { RecordStep } from './steps/record.step';
import { TraceStep } from './steps/trace.step';
import { LongTools } from './tasks/long-tools.service';
import { TaskStep } from './tasks/task.step';

/** A call passes these from first to last, and then runs. Its result comes back from last to first. */
const CALL_STEPS: Type<CallStep>[] = [
  TraceStep, // makes it a span
  CallToolStep, // unwraps `call_tool`
  BackgroundStep, // stores the outcome of a call that outlives its request
  RecordStep, // writes the call log
  AuthoriseStep, // finds what the caller names
  LimitStep, // applies rate and size limits
  TaskStep, // checks that the tool runs as a task, or without one, as the client asks
  HostsStep, // checks the SSH hosts
  FilesStep, // passes files in and out
  ApproveStep, // waits for a person
  StartStep, // lets the call be stored as running
  MaskStep, // hides secrets
];

@Module({
  imports: [
    AccessModule,
    ActivityModule,
    CatalogueModule,
    FilesModule,
    StorageModule,
    TracingModule,
  ],
  controllers: [
    CallsController,
    QuestionsController,
    ApprovalsController,
    ApprovalRulesController,
    DiscoveryTools,
    BackgroundTools,
  ],
  providers: [
    CallService,
    CallRegistry,
    InputRoundsService,
    RestCalls,
    CallBodyReader,
    CallFormReader,
    FileResources,
    QueueSize,
    RateLimiter,
    CallRecords,
    CallQuestions,
    LongTools,
    HeldCalls,
    OwnCalls,
    RecoveryService,
    ApprovalsService,
    PendingCalls,
    RulesService,
    WebhookService,
    ...CALL_STEPS,
    { provide: STEPS, inject: CALL_STEPS, useFactory: (...steps: CallStep[]) => steps },
  ],
  exports: [
    CallService,
    CallRegistry,
    CallBodyReader,
    CallQuestions,
    CallRecords,
    InputRoundsService,
    LongTools,
    OwnCalls,
    QueueSize,
    RulesService,
  ],
})
export class CallsModule {}
