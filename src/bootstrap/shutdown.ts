import type { INestApplication } from '@nestjs/common';
import { Logger } from 'nestjs-pino';
import { Settings } from '../config/settings';

/** Time to clean up after the cancelled calls. With the default timeout, it fits Compose's 20 s. */
const CLEAN_UP_SECONDS = 10;

/** Stops gracefully on a signal, and returns the function that does so for any other reason. */
export function stopOnSignals(app: INestApplication): () => void {
  let stopping = false;
  const stop = (): void => {
    // Under npm one Ctrl-C arrives twice, so a second signal does not force an exit.
    if (stopping) return;
    stopping = true;
    const logger = app.get(Logger);
    logger.log('Stopping', 'Box');
    const seconds = app.get(Settings).limits.shutdownSeconds + CLEAN_UP_SECONDS;
    setTimeout(() => {
      logger.error(`Shutdown did not finish in ${seconds} s. Exiting anyway.`, undefined, 'Box');
      process.exit(1);
    }, seconds * 1000);
    app.close().then(
      () => process.exit(0),
      (error: unknown) => {
        logger.error(error);
        process.exit(1);
      },
    );
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
  return stop;
}
