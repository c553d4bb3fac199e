import { InvalidError } from '../../common/refusals';
import {
  type ConfiguredServer,
  readEntries,
  readServer,
  UnsetVariableError,
  variableValue,
} from '../client-settings/client-config';
import { UnsupportedError } from '../client-settings/launcher-command';
import { NewSecrets, variableName } from '../client-settings/new-secrets';
import { type Placeholders, requestFor } from '../client-settings/server-request';
import { shownUrl } from '../sources/remote/remote-address';
import type { ListedServer } from './previews.dto';

type Texts = Readonly<Record<string, string>>;

/** Takes each value from the request. The server's own variables and files are not the client's. */
export class GivenPlaceholders implements Placeholders {
  constructor(private readonly values: Texts = {}) {}

  valueOf(key: string, env: Texts): string {
    if (key === '/' || key === 'pathSeparator') return '/';
    const variable = key.startsWith('input:') ? variableName(key.slice('input:'.length)) : key;
    return variableValue(variable, { ...this.values, ...env });
  }

  readEnvFile(): never {
    throw new UnsupportedError(
      `Its envFile is on the client's machine. Put those variables in its "env".`,
    );
  }
}

/** Notes the variables that have no value, and goes on. */
class MissingPlaceholders extends GivenPlaceholders {
  readonly names = new Set<string>();

  override valueOf(key: string, env: Texts): string {
    try {
      return super.valueOf(key, env);
    } catch (error) {
      if (!(error instanceof UnsetVariableError)) throw error;
      this.names.add(error.variable);
      // It may stand for a whole URL.
      return 'https://unknown';
    }
  }
}

function entriesOf(settings: string): Map<string, unknown> {
  return readEntries(Buffer.from(settings), 'mcp.json');
}

export function serverIn(settings: string, name: string): ConfiguredServer {
  const entries = entriesOf(settings);
  if (entries.has(name)) return readServer(entries.get(name));
  throw new InvalidError(`The settings have no server "${name}".`);
}

/** Each server with the values that it needs, or with the reason why it cannot be added. */
export function listServers(settings: string): Promise<ListedServer[]> {
  const listed = [...entriesOf(settings)].map(async ([name, entry]): Promise<ListedServer> => {
    try {
      const server = readServer(entry);
      const missing = new MissingPlaceholders();
      await requestFor(server, missing, new NewSecrets(name, []));
      return { name, source: shownUrl(server.source), needs: [...missing.names] };
    } catch (error) {
      if (!(error instanceof UnsupportedError)) throw error;
      return { name, needs: [], reason: error.message };
    }
  });
  return Promise.all(listed);
}
