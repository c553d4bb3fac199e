import { Injectable, Logger } from '@nestjs/common';
import { actorId, type Caller } from '../../access/caller';
import { DisksService } from '../../sandbox/disk/disks.service';
import { SecretsService } from '../../secrets/secrets.service';
import { removing, saving } from '../../storage/entries';
import { auditEvent } from '../../storage/journal';
import { type Changes, type RecordReader, Store, type StoreContents } from '../../storage/store';
import { withoutDefaults } from '../policy/policy-forms';
import type { PolicyDto } from '../policy/policy.dto';
import { TermsService } from '../policy/terms.service';
import { archiving, discarding, hasExpired, readArchive } from './history';
import { assertSound } from './next-version';
import { ENABLED, pairId, type Profile, type Upload } from './profile';
import {
  assertMayChange,
  assertUnchanged,
  manages,
  mayRemove,
  ownerIdOf,
  uploadFor,
} from './rights';

export interface Removal {
  /** Also deletes the history and `/data`, which otherwise are kept for seven days. */
  readonly purge?: boolean;
  readonly ifMatch?: string;
  /** Keeps a caller with no key from removing what others have added. */
  readonly ownOnly?: boolean;
}

/** The changes to an upload that need no import. */
@Injectable()
export class UploadStateService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly terms: TermsService,
    private readonly secrets: SecretsService,
    private readonly disks: DisksService,
  ) {}

  async remove(
    caller: Caller,
    name: string,
    { purge, ifMatch, ownOnly }: Removal = {},
  ): Promise<void> {
    const removed = await this.change(
      caller,
      name,
      purge || ownOnly ? manages : mayRemove,
      async (upload, current, reader) => {
        assertUnchanged(upload, ifMatch);
        return {
          ...removing(current, name),
          records: [
            await (purge ? discarding(reader, upload) : archiving(reader, upload, new Date())),
          ],
          event: auditEvent(caller, purge ? 'upload.purge' : 'upload.remove', name, {
            version: upload.profile.version,
          }),
        };
      },
    );
    if (purge) await this.purge(removed);
    this.logger.log(`${actorId(caller)} removed "${name}"`);
  }

  async setEnabled(caller: Caller, name: string, enabled: boolean): Promise<void> {
    await this.change(caller, name, manages, (upload, current) => {
      assertSound(upload);
      const event = auditEvent(caller, enabled ? 'upload.enable' : 'upload.disable', name, {
        version: upload.profile.version,
      });
      return {
        ...amending(
          current,
          upload,
          enabled ? ENABLED : { disabled: true, disabled_by: ownerIdOf(caller) },
        ),
        event,
      };
    });
  }

  /** Runs no code, so an upload cannot stand in the way of a stricter policy. */
  async setPolicy(caller: Caller, name: string, given: PolicyDto, ifMatch?: string): Promise<void> {
    const policy = withoutDefaults(given);
    this.terms.termsOf(policy, await this.secrets.valuesFor(policy?.secrets));
    await this.change(caller, name, manages, (upload, current) => {
      assertUnchanged(upload, ifMatch);
      return {
        ...amending(current, upload, { policy }),
        event: auditEvent(caller, 'policy.set', name, {
          version: upload.profile.version,
          details: { policy: policy ?? {} },
        }),
      };
    });
    this.logger.log(`${actorId(caller)} set the policy of "${name}"`);
  }

  async clearData(caller: Caller, name: string): Promise<void> {
    const { profile } = await this.change(caller, name, manages, () => ({
      event: auditEvent(caller, 'data.clear', name),
    }));
    await this.disks.clear(profile.id);
  }

  /** Where this is cut off, the sweeper deletes the rest. */
  private async purge(upload: Upload): Promise<void> {
    await this.disks.remove(upload.profile.id);
    const id = pairId(upload);
    await this.store
      .update(async (_, reader) => {
        const archive = await readArchive(reader, id);
        return archive && hasExpired(archive) ? { records: [{ kind: 'archives', id }] } : undefined;
      })
      .catch((error: Error) =>
        this.logger.warn(`The history of "${upload.name}" is deleted later: ${error.message}`),
      );
  }

  /** Resolves to the upload as it was. */
  private async change(
    caller: Caller,
    name: string,
    allowed: typeof manages,
    edit: (
      upload: Upload,
      current: StoreContents,
      reader: RecordReader,
    ) => Changes | Promise<Changes>,
  ): Promise<Upload> {
    let upload!: Upload;
    await this.store.updateAndCatchUp((current, reader) => {
      upload = uploadFor(caller, current, name, allowed);
      assertMayChange(caller, upload);
      return edit(upload, current, reader);
    });
    return upload;
  }
}

function amending(current: StoreContents, upload: Upload, change: Partial<Profile>): Changes {
  return saving(current, {
    ...upload,
    declaration: undefined,
    profile: { ...upload.profile, ...change },
  });
}
