import { Console } from 'node:console';
import { join } from 'node:path';
import { filterOf, type FilterOptions } from '../catalogue/catalogue-filter';
import { homeDirectory } from '../config/settings';
import { logWarnings, startApplication } from './application';
import { stopOnSignals } from './shutdown';

export async function stdio(options: FilterOptions): Promise<void> {
  // stdout is the protocol: a library's console.log would corrupt it.
  globalThis.console = new Console(process.stderr);
  // The working directory is someone's project, and its .env is not ours.
  const app = await startApplication(
    { envFile: join(homeDirectory(process.env), '.env') },
    filterOf(options),
  );
  process.stdin.once('close', stopOnSignals(app));
  logWarnings(app);
}
