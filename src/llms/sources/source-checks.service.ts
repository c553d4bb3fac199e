import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import { CheckCache } from '../../common/check-cache';
import { Settings } from '../../config/settings';
import { type SourceStatus, sourceStatusSchema } from './source';

/** Whether each source was up when it was last asked, by the URL of its index. */
@Injectable()
export class SourceChecks extends CheckCache<SourceStatus> {
  constructor(settings: Settings) {
    const logger = new Logger(SourceChecks.name);
    super(
      () => join(settings.paths.cache, 'llms', 'checks.json'),
      sourceStatusSchema,
      ({ message }) => logger.warn(`Could not cache the check: ${message}`),
    );
  }
}
