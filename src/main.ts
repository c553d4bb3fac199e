#!/usr/bin/env node
import { program } from './cli/program';

program.parseAsync().catch((error: Error) => {
  console.error(`mcp-box: ${error.message}`);
  process.exit(1);
});
