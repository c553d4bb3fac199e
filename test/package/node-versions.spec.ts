import { spawnSync } from 'node:child_process';
import { subset } from 'semver';
import { packages } from '../../package-lock.json';
import { engines, version } from '../../package.json';

/** Runs the command on this Node, which reports another version. */
function runAs(nodeVersion: string, ...flags: string[]) {
  const pretend = `
    Object.defineProperty(process, 'version', { value: 'v${nodeVersion}' });
    Object.defineProperty(process.versions, 'node', { value: '${nodeVersion}' });`;
  const preload = `--import=data:text/javascript,${encodeURIComponent(pretend)}`;
  const args = [...flags, preload, 'dist/main.js', '--version'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  return { status, stdout, stderr };
}

it('locks only packages that accept every Node that we accept', () => {
  const narrower = Object.entries<{ optional?: boolean; engines?: { node?: string } }>(packages)
    // npm leaves out an optional package that does not fit.
    .filter(([, locked]) => !locked.optional)
    .map(([path, locked]) => [path, locked.engines?.node ?? '*'] as const)
    .filter(([, range]) => !subset(engines.node, range));
  expect(narrower).toEqual([]);
});

it.each(['20.19.0', '22.13.0', '24.11.0', '26.0.0'])('starts silently on Node %s', (node) => {
  expect(runAs(node)).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});

it.each(['20.18.3', '22.11.0'])('names Node %s and stops, before an ES module loads', (node) => {
  expect(runAs(node, '--no-experimental-require-module')).toEqual({
    status: 1,
    stdout: '',
    stderr: `MCP Box needs Node ${engines.node}, and this is Node ${node}, which cannot require() ES modules. Install a supported version.\n`,
  });
});

it.each(['22.12.0', '23.11.0', '24.10.0'])('warns of Node %s, and goes on', (node) => {
  expect(runAs(node)).toEqual({
    status: 0,
    stdout: `${version}\n`,
    stderr: expect.stringMatching(`^Warning: .* this is Node ${node}\\.`),
  });
});
