// Writes the files that derive from the settings. With --check, only fails if any is stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { definitions } from '../src/config/definitions';
import { envExample, settingsPage } from './settings-reference';

const PAGE = 'docs/settings.md';

async function main(checkOnly: boolean): Promise<void> {
  const style = { ...(await resolveConfig(PAGE)), filepath: PAGE };
  const files = {
    [PAGE]: await format(settingsPage(definitions), style),
    '.env.example': envExample(definitions),
  };
  for (const [path, text] of Object.entries(files)) {
    if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
    if (checkOnly) {
      console.error(`${path} is stale. Run \`npm run docs\`.`);
      process.exitCode = 1;
    } else {
      writeFileSync(path, text);
      console.log(`Wrote ${path}`);
    }
  }
}

void main(process.argv.includes('--check'));
