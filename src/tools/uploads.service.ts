import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { CatalogueService } from '../gateway/catalogue.service';
import { NameTakenError, UploadStore } from '../storage/upload-store';
import { ImportService } from './import.service';
import { PublisherService } from './publisher.service';
import { nameWarnings } from './tool-definitions';

export interface AddedUpload {
  readonly tools: readonly string[];
  readonly warnings: readonly string[];
}

/** An upload's life cycle. A failure at any step changes nothing. */
@Injectable()
export class UploadsService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: UploadStore,
    private readonly importer: ImportService,
    private readonly publisher: PublisherService,
    private readonly catalogue: CatalogueService,
  ) {}

  async add(name: string, code: string, caller: Caller): Promise<AddedUpload> {
    // The store has the last word on names; asking first saves an install that would be wasted.
    const { uploads } = await this.store.read();
    if (uploads.some((upload) => upload.name === name)) {
      throw new NameTakenError(`An upload named "${name}" already exists. Remove it first.`);
    }

    const declaration = await this.importer.declarationOf(name, code);
    await this.publisher.sync();
    const conflict = this.catalogue.conflict(declaration.tools);
    if (conflict) throw new NameTakenError(conflict);

    await this.store.add({ name, code, owner: caller.id, declaration });
    await this.publisher.sync();

    const tools = declaration.tools.map((tool) => tool.name);
    const warnings = declaration.tools.flatMap(nameWarnings);
    this.logger.log(`${caller.id} added "${name}", with ${tools.join(', ')}`);
    for (const warning of warnings) this.logger.warn(warning);
    return { tools, warnings };
  }

  /** Resolves to false where there is no such upload. */
  async remove(name: string, caller: Caller): Promise<boolean> {
    if (!(await this.store.remove(name))) return false;
    await this.publisher.sync();
    this.logger.log(`${caller.id} removed "${name}"`);
    return true;
  }
}
