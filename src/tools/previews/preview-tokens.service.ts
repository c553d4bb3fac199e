import { hkdfSync } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { AdminKey } from '../../access/admin-key';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { ConflictError } from '../../common/refusals';
import type { Declaration } from '../../storage/uploads/stored-upload';
import type { Submission } from '../lifecycle/next-version';

/** All that publishing a preview stores. */
export interface Previewed {
  readonly submission: Submission;
  readonly declaration: Declaration;
  /** The values of its new secrets, by name. */
  readonly secrets: readonly (readonly [string, string])[];
  /** The `etag` of the upload that it takes over. */
  readonly takesOver?: string;
}

/** Well under a day, which is how long an unreferenced archive is kept. */
const LIFETIME = '1h';

/** A preview is encrypted into its token, so nothing is stored and any replica can publish it. */
@Injectable()
export class PreviewTokensService {
  private readonly key: Uint8Array;

  constructor(adminKey: AdminKey) {
    this.key = new Uint8Array(hkdfSync('sha256', adminKey.value, '', 'mcp-box preview', 32));
  }

  async issue(caller: Caller, previewed: Previewed): Promise<string> {
    const { EncryptJWT } = await import('jose');
    return new EncryptJWT({ previewed })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setSubject(actorId(caller))
      .setExpirationTime(LIFETIME)
      .encrypt(this.key);
  }

  async open(caller: Caller, token: string): Promise<Previewed> {
    const { jwtDecrypt } = await import('jose');
    const opened = await jwtDecrypt<{ previewed: Previewed }>(token, this.key, {
      subject: actorId(caller),
    }).catch(() => {
      throw new ConflictError('This preview has expired, or is not yours. Preview it again.');
    });
    return opened.payload.previewed;
  }
}
