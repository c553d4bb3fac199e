import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';

/** Reads from the terminal without echo. Undefined where the user gives up with Ctrl-D. */
export async function promptHidden(question: string): Promise<string | undefined> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const reader = createInterface({
    input: process.stdin,
    output: nowhere,
    terminal: true,
    historySize: 0,
  });
  // Only now is echo off.
  process.stderr.write(question);
  const lines: string[] = [];
  await new Promise((resolve) => {
    let pause: NodeJS.Timeout | undefined;
    reader.on('close', resolve);
    reader.on('SIGINT', () => {
      reader.close();
      process.kill(process.pid, 'SIGINT');
    });
    // The rest of a pasted certificate must reach neither the screen nor the shell.
    reader.on('line', (line) => {
      lines.push(line);
      clearTimeout(pause);
      pause = setTimeout(() => {
        if (reader.line) lines.push(reader.line);
        reader.close();
      }, 100);
    });
  });
  process.stderr.write('\n');
  return lines.length > 0 ? lines.join('\n') : undefined;
}
