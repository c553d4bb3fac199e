import { unfence } from './markdown-fence';
import { pythonLines } from './python-lines';

/**
 * The code as a clean file would hold it: no BOM, Markdown fence or margin, and LF line ends.
 * Every line keeps its number, and what Python accepts keeps its meaning. Throws `LoadError` where
 * Markdown leaves open what the code is.
 */
export function normaliseSource(code: string): string {
  return dedent(unfence(code.replace(/^\uFEFF+/, '').split(/\r\n?|\n/))).join('\n');
}

function dedent(lines: readonly string[]): readonly string[] {
  const scanned = [...pythonLines(lines)];
  const written = scanned.filter(({ text }) => text.trim() !== '');
  const statements = written.filter(
    ({ text, begins }) => begins === 'statement' && !text.trimStart().startsWith('#'),
  );
  const margin = /^[ \t]+(?=\S)/.exec(statements[0]?.text ?? '')?.[0];
  if (!margin || !statements.every(({ text }) => text.startsWith(margin))) return lines;

  // An editor that knows Python shifts the code and leaves the text of strings where it was.
  const stringsShifted = written.every(
    ({ text, begins }) => begins !== 'string' || text.startsWith(margin),
  );
  return scanned.map(({ text, begins }) =>
    text.startsWith(margin) && (stringsShifted || begins !== 'string')
      ? text.slice(margin.length)
      : text,
  );
}
