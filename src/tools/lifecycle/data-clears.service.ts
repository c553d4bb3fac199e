import { Injectable, Logger, type OnModuleInit } from '@nestjs/common';
import { SerialTask } from '../../common/serial-task';
import { DisksService } from '../../sandbox/limits/disks.service';
import { Store } from '../../storage/store';
import { DataClearsRepository } from '../../storage/uploads/data-clears.repository';

/** Empties this server's `/data` directories as the store says, whichever server took the request. */
@Injectable()
export class DataClearsService implements OnModuleInit {
  private readonly logger = new Logger('Disk');
  private readonly reloads = new SerialTask(() =>
    this.load().catch((error: Error) =>
      this.logger.warn(`Could not check whether a /data was emptied. ${error.message}`),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly clears: DataClearsRepository,
    private readonly disks: DisksService,
  ) {}

  // Before any upload is published, so none is called with data that was emptied during a stop.
  async onModuleInit(): Promise<void> {
    await this.load();
    this.store.onChange(() => this.disks.holdCallsDuring(this.reloads.run()));
  }

  private async load(): Promise<void> {
    this.disks.noteClears(await this.clears.latest());
  }
}
