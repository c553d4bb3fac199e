import { join } from 'node:path';

/** The directory that holds the `mcp_box` package: guests run it, and authors `pip install` it. */
export const PYTHON_PROJECT = join(__dirname, '..', '..', 'python');
