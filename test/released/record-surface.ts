// node --import tsx test/released/record-surface.ts RELEASE/dist/main.js test/released/NAME.json
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { readSurface } from './surface';

// The document of 4a0ec65 calls these numbers, but its server refuses a fraction.
const INTEGERS = [
  'query limit',
  'query minutes',
  'path 2',
  'version',
  'workers',
  'expires_in',
  'rate_limit',
];

async function main(executable: string, file: string) {
  const surface = await readSurface(resolve(executable));
  for (const { parameters, body } of Object.values(surface.routes)) {
    for (const { properties = {} } of [parameters, ...Object.values(body)]) {
      for (const name of INTEGERS)
        if (properties[name]?.type === 'number') properties[name].type = 'integer';
    }
  }
  const options = { ...(await resolveConfig(file)), filepath: file };
  writeFileSync(file, await format(JSON.stringify(surface), options));
}

void main(process.argv[2], process.argv[3]);
