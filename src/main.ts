#!/usr/bin/env node
import { exitCodeOf } from './cli/errors';
import { program, withDefaultCommand } from './cli/program';
import { plain } from './cli/terminal/plain-text';

program
  .parseAsync(withDefaultCommand(process.argv.slice(2)), { from: 'user' })
  .catch((error: Error) => {
    process.exitCode = exitCodeOf(error);
    process.stderr.write(`mcp-box: ${plain(error.message)}\n`);
    // A failed start may leave things running. What was printed before still has to get out.
    process.stdout.write('', () => process.exit());
  });
