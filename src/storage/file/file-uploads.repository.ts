import type { RecordRepository } from '../records/record.repository';
import type { Entries } from '../uploads/entries';
import type { Declaration } from '../uploads/stored-upload';
import { type History, UploadsRepository } from '../uploads/uploads.repository';
import type { DeclarationFiles } from './declaration-files';
import type { StoreFile } from './store-file';

export class FileUploadsRepository extends UploadsRepository {
  constructor(
    private readonly file: StoreFile,
    private readonly declarations: DeclarationFiles,
    histories: RecordRepository<History>,
  ) {
    super(histories);
  }

  saveDeclaration(key: string, declaration: Declaration): Promise<void> {
    return this.file.inTurn(() => this.declarations.save(key, declaration));
  }

  protected readEntries(): Promise<Entries> {
    return this.file.inTurn(async () => this.declarations.addTo(await this.file.read()));
  }
}
