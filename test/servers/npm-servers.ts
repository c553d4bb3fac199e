import type { Server } from './server';

export const NPM_SERVERS: Server[] = [
  {
    // It keeps its file beside its code.
    source: 'npm:@modelcontextprotocol/server-memory@2026.8.31',
    command: 'mcp-server-memory',
    calls: [
      ['create_entities', { entities: [{ name: 'Ada', entityType: 'person', observations: [] }] }],
      ['add_observations', { observations: [{ entityName: 'Ada', contents: ['likes tea'] }] }],
      ['read_graph', {}],
    ],
  },
  {
    source: 'npm:@modelcontextprotocol/server-filesystem@2026.8.31',
    command: 'mcp-server-filesystem',
    prefix: 'fs_',
    args: ['$FILES'],
    calls: [
      ['write_file', { path: '$FILES/new.txt', content: 'Thé ☕' }],
      ['read_text_file', { path: '$FILES/new.txt' }],
      ['list_directory', { path: '$FILES' }],
    ],
  },
  {
    source: 'npm:@modelcontextprotocol/server-everything@2026.8.31',
    command: 'mcp-server-everything',
    calls: [
      ['get-sum', { a: 2, b: 3 }],
      ['get-tiny-image', {}],
      ['get-structured-content', { location: 'Chicago' }],
      ['trigger-long-running-operation', { duration: 0.2, steps: 2 }],
    ],
  },
  {
    source: 'npm:@modelcontextprotocol/server-sequential-thinking@2026.8.31',
    command: 'mcp-server-sequential-thinking',
    calls: [1, 2].map((thoughtNumber) => [
      'sequentialthinking',
      { thought: 'Tea?', thoughtNumber, totalThoughts: 2, nextThoughtNeeded: thoughtNumber < 2 },
    ]),
  },
  {
    source: 'npm:@upstash/context7-mcp@4.7.1',
    // The path that it appends becomes a part of the query.
    env: { CONTEXT7_API_URL: '$WEB/notes.txt?path=', OTEL_SDK_DISABLED: 'true' },
    calls: [['query-docs', { libraryId: '/shop/tea', query: 'order' }]],
  },
  {
    // It needs Debian's Chromium. The proxy keeps the browser's own requests on loopback.
    source: 'npm:@playwright/mcp@0.0.86',
    command: 'playwright-mcp',
    args: [
      ...['--headless', '--isolated', '--no-sandbox', '--proxy-server', '$WEB'],
      ...['--executable-path', '/usr/lib/chromium/chromium'],
    ],
    calls: [
      ['browser_navigate', { url: 'data:text/html,<h1>Shop</h1>' }],
      ['browser_evaluate', { function: '() => document.body.innerText' }],
    ],
    varies: /page-[\w-]+\.yml/g,
  },
  {
    source: 'npm:repomix@1.14.0',
    args: ['--mcp'],
    calls: [['file_system_read_file', { path: '$FILES/notes.txt' }]],
  },
  {
    source: 'npm:mcp-searxng@1.16.0',
    env: { SEARXNG_URL: '$WEB', MCP_HTTP_ALLOW_PRIVATE_URLS: 'true' },
    calls: [['web_url_read', { url: '$WEB/page.html' }]],
  },
  {
    source: 'npm:mcp-server-commands@0.5.0',
    calls: [['run_command', { command: 'wc -l sales.csv', workdir: '$FILES' }]],
  },
  {
    source: 'npm:time-mcp@1.0.6',
    calls: [
      ['days_in_month', { date: '2024-02-10' }],
      ['get_week_year', { date: '2024-02-10' }],
    ],
  },
];
