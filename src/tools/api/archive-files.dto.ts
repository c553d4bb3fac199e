import { IsString, Matches } from 'class-validator';
import { ARCHIVE_HASH } from '../../storage/archives/archives.repository';

export class HashParams {
  /** The archive's SHA-256. */
  @Matches(ARCHIVE_HASH, { message: 'An archive is named by its SHA-256.' })
  readonly hash!: string;
}

export class PathQuery {
  /** As in the list of files. */
  @IsString()
  readonly path!: string;
}
