// An old Node must be able to parse this file, so it has no recent syntax and no `node:` imports.
import { readFileSync } from 'fs';
import { join } from 'path';
import satisfies from 'semver/functions/satisfies';

const manifest = readFileSync(join(__dirname, '..', 'package.json'), 'utf8');
const supported = (JSON.parse(manifest) as { engines: { node: string } }).engines.node;

if (!satisfies(process.version, supported, { includePrerelease: true })) {
  const mismatch = `MCP Box needs Node ${supported}, and this is Node ${process.versions.node}`;
  if (!process.features.require_module) {
    console.error(`${mismatch}, which cannot require() ES modules. Install a supported version.`);
    process.exit(1);
  }
  console.error(`Warning: ${mismatch}. If anything fails, install a supported version.`);
}
