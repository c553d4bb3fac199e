import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import { traces } from '../../src/config/traces.definitions';

const { services } = parse(readFileSync(resolve(__dirname, '../../docker-compose.yml'), 'utf8'));

// From 18 on, the image's own PGDATA lies elsewhere, and its entry point then refuses this mount.
it("keeps PostgreSQL's files at the root of their volume, whatever the image's default", () => {
  const { environment, volumes } = services.database;
  expect(volumes).toContain(`database:${environment.PGDATA}`);
});

it.each(['database', 'volumes'])('leaves no anonymous volume of 17 or 18 in %s', (name) => {
  const { volumes, tmpfs = [] } = services[name];
  const mounted = [...tmpfs, ...volumes.map((volume: string) => volume.split(':')[1])];
  expect(mounted).toEqual(
    expect.arrayContaining(['/var/lib/postgresql', '/var/lib/postgresql/data']),
  );
});

it('passes on each setting of traces', () => {
  const passed = Object.values(traces).map(({ name }) => [name, `\${${name}:-}`]);
  expect(services['mcp-box'].environment).toMatchObject(Object.fromEntries(passed));
});
