import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { AccessService } from '../access/access.service';
import { Settings } from '../config/settings';
import { FilesModule } from '../files/files.module';
import { ActivityModule } from '../observability/activity.module';
import { selectBackend } from './backends/backends';
import { BackendDefinition, BackendServices, SandboxBackend } from './backends/sandbox-backend';
import { EgressDialer } from './egress/egress-dialer.service';
import { CacheCollector } from './environments/cache-collector.service';
import { EnvironmentsService } from './environments/environments.service';
import { NodeEnvironmentsService } from './environments/node/node-environments.service';
import { DisksService } from './limits/disks.service';
import { CallQueue } from './pool/call-queue';
import { Capacity } from './pool/capacity';
import { PoolMemory } from './pool/pool-memory';
import { PoolMetrics } from './pool/pool-metrics';
import { PoolStatus } from './pool/pool-status';
import { WorkerLauncher } from './pool/worker-launcher';
import { WorkerPool } from './pool/worker-pool';
import { SandboxService } from './sandbox.service';

@Module({
  imports: [AccessModule, ActivityModule, FilesModule],
  providers: [
    BackendServices,
    CacheCollector,
    CallQueue,
    Capacity,
    DisksService,
    EgressDialer,
    EnvironmentsService,
    NodeEnvironmentsService,
    PoolMemory,
    PoolMetrics,
    PoolStatus,
    SandboxService,
    WorkerLauncher,
    WorkerPool,
    { provide: BackendDefinition, inject: [Settings], useFactory: selectBackend },
    {
      provide: SandboxBackend,
      inject: [BackendDefinition, BackendServices],
      useFactory: (backend: BackendDefinition, services: BackendServices) =>
        backend.create(services),
    },
  ],
  exports: [
    BackendDefinition,
    CacheCollector,
    DisksService,
    EgressDialer,
    EnvironmentsService,
    NodeEnvironmentsService,
    PoolStatus,
    SandboxService,
  ],
})
export class SandboxModule {
  constructor(backend: BackendDefinition, access: AccessService) {
    if (backend.protectsServer) access.allowKeylessAuthoring();
  }
}
