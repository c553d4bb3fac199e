import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startBox, tempDirectory } from '../support/box';
import { newParent } from '../support/otlp-receiver';
import { readers } from './traces-fixture';

const LIST_MODULES = `
const { writeSync } = require('node:fs');
process.on('exit', () => {
  const names = Object.keys(require.cache).map((path) => /@opentelemetry\\/[\\w-]+/.exec(path)?.[0]);
  writeSync(2, '\\nLoaded: ' + [...new Set(names)].filter(Boolean).join() + '\\n');
});`;

it('loads no SDK and passes no context on, with no OTEL_ variable set', async () => {
  const home = tempDirectory();
  const preload = join(home, 'list-modules.cjs');
  writeFileSync(preload, LIST_MODULES);
  const box = await startBox({ home, env: { NODE_OPTIONS: `--require ${preload}` } });
  try {
    await box.mustAdd('warm', readers('warm'));
    const headers = { traceparent: newParent().traceparent };
    const { structuredContent } = await box.must('POST', '/call/warm_sync', {}, { headers });
    expect(structuredContent.result).toEqual(['', '']);
  } finally {
    await box.stop();
  }
  // prom-client loads the API, which also shows that the list works.
  expect(box.output()).toContain('\nLoaded: @opentelemetry/api\n');
});
