import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { CatalogueService } from '../gateway/catalogue.service';
import { removing, saving } from '../storage/entries';
import { Store, type StoreContents, type StoredUpload } from '../storage/store';
import { ImportService } from './import.service';
import { nameConflict, NameTakenError } from './name-conflict';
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
    private readonly store: Store,
    private readonly importer: ImportService,
    private readonly publisher: PublisherService,
    private readonly catalogue: CatalogueService,
  ) {}

  async add(name: string, code: string, caller: Caller): Promise<AddedUpload> {
    // The store has the last word on names; asking first saves an install that would be wasted.
    assertFree({ name, code }, await this.store.read());

    const declaration = await this.importer.declarationOf({
      name,
      code,
      policy: {},
      variables: {},
    });
    await this.publisher.sync();
    const conflict = this.catalogue.conflict(declaration.tools);
    if (conflict) throw new NameTakenError(conflict);

    const upload = { name, code, owner: caller.id, declaration };
    await this.store.update((current) => {
      assertFree(upload, current);
      return saving(current, upload);
    });
    await this.publisher.sync();

    const tools = declaration.tools.map((tool) => tool.name);
    const warnings = declaration.tools.flatMap(nameWarnings);
    this.logger.log(`${caller.id} added "${name}", with ${tools.join(', ')}`);
    for (const warning of warnings) this.logger.warn(warning);
    return { tools, warnings };
  }

  /** Resolves to false where there is no such upload. */
  async remove(name: string, caller: Caller): Promise<boolean> {
    if (!(await this.store.update((current) => removing(current, name)))) return false;
    await this.publisher.sync();
    this.logger.log(`${caller.id} removed "${name}"`);
    return true;
  }
}

function assertFree(upload: StoredUpload, { uploads }: StoreContents): void {
  const conflict = nameConflict(upload, uploads);
  if (conflict) throw new NameTakenError(conflict);
}
