import type { Server } from './server';

const NO_UPDATE_CHECK = { FASTMCP_CHECK_FOR_UPDATES: 'off' };

export const PYPI_SERVERS: Server[] = [
  {
    source: 'pypi:mcp-server-time==2026.10.19',
    args: ['--local-timezone', 'UTC'],
    calls: [
      ['convert_time', { source_timezone: 'UTC', time: '09:30', target_timezone: 'Asia/Tokyo' }],
    ],
  },
  {
    source: 'pypi:mcp-server-git==2026.10.19',
    calls: [
      ['git_status', { repo_path: '$FILES' }],
      ['git_show', { repo_path: '$FILES', revision: 'HEAD' }],
    ],
    varies: /0x[\da-f]+/g,
  },
  {
    source: 'pypi:mcp-server-fetch==2026.10.24',
    // The test's web server is on loopback.
    args: ['--allow-private-ips'],
    // Without `raw`, a direct run would install a JavaScript library to simplify the page.
    calls: [['fetch', { url: '$WEB/page.html', raw: true }]],
  },
  {
    source: 'pypi:mcp-server-sqlite==2025.4.25',
    with: ['mcp<2'],
    args: ['--db-path', '$FILES/shop.db'],
    calls: [
      ['create_table', { query: 'CREATE TABLE items (name TEXT)' }],
      ['write_query', { query: "INSERT INTO items VALUES ('tea')" }],
      ['read_query', { query: 'SELECT * FROM items' }],
    ],
  },
  {
    source: 'pypi:markitdown-mcp==0.0.1a8',
    env: { ORT_DISABLE_TELEMETRY: '1' },
    calls: [
      ['convert_to_markdown', { uri: 'file://$FILES/page.html' }],
      ['convert_to_markdown', { uri: 'file://$FILES/sales.csv' }],
    ],
  },
  {
    source: 'pypi:mcp-server-calculator==0.2.1',
    with: ['mcp<2'],
    calls: [['calculate', { expression: '2 ** 10 / 8' }]],
  },
  {
    source: 'pypi:excel-mcp-server==2.2.2',
    args: ['stdio', '--allow-dir', '$FILES'],
    calls: [
      ['create_workbook', { path: 'sales.xlsx' }],
      ['describe_workbook', { path: 'sales.xlsx' }],
    ],
  },
  {
    source: 'pypi:mcp-server-motherduck==1.1.0',
    args: ['--db-path', ':memory:', '--read-write'],
    env: NO_UPDATE_CHECK,
    calls: [['execute_query', { sql: "SELECT sum(amount) AS total FROM '$FILES/sales.csv'" }]],
  },
  {
    source: 'pypi:office-word-mcp-server==1.1.11',
    command: 'word_mcp_server',
    env: NO_UPDATE_CHECK,
    calls: [
      ['create_document', { filename: '$FILES/report.docx' }],
      ['add_paragraph', { filename: '$FILES/report.docx', text: 'Sales are up.' }],
      ['get_document_text', { filename: '$FILES/report.docx' }],
    ],
  },
  {
    source: 'pypi:office-powerpoint-mcp-server==2.0.7',
    command: 'ppt_mcp_server',
    with: ['mcp<2'],
    calls: [
      ['create_presentation', { id: 'deck' }],
      ['add_slide', { presentation_id: 'deck', title: 'Sales' }],
      ['extract_presentation_text', { presentation_id: 'deck' }],
    ],
  },
];
