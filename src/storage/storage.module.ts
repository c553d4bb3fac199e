import { type Abstract, Module, type OnApplicationShutdown, type Provider } from '@nestjs/common';
import { Settings } from '../config/settings';
import { ArchivesRepository } from './archives/archives.repository';
import { StoredCallsRepository } from './calls/stored-calls.repository';
import { AuditRepository } from './logs/audit.repository';
import { CallLogRepository } from './logs/call-log.repository';
import { openStore } from './open-store';
import { RECORD_REPOSITORIES } from './records/record-kinds';
import { ServerStateRepository } from './records/server-state.repository';
import { Store } from './store';
import { DataClearsRepository } from './uploads/data-clears.repository';
import { UploadsRepository } from './uploads/uploads.repository';

function fromStore(provide: Abstract<unknown>, useFactory: (store: Store) => unknown): Provider {
  return { provide, inject: [Store], useFactory };
}

const providers = [
  { provide: Store, inject: [Settings], useFactory: openStore },
  fromStore(UploadsRepository, (store) => store.uploads),
  fromStore(ArchivesRepository, (store) => store.archives),
  fromStore(CallLogRepository, (store) => store.callLog),
  fromStore(AuditRepository, (store) => store.audit),
  ...RECORD_REPOSITORIES.map((token) =>
    fromStore(token, (store) => store.records<unknown>(token.kind, token.schema)),
  ),
  ServerStateRepository,
  StoredCallsRepository,
  DataClearsRepository,
];

@Module({ providers, exports: providers })
export class StorageModule implements OnApplicationShutdown {
  constructor(private readonly store: Store) {}

  onApplicationShutdown(): Promise<void> {
    return this.store.close();
  }
}
