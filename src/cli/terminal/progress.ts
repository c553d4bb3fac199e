import { note } from './output';
import { oneLine } from './plain-text';
import { isTerminal } from './style';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const QUIET_MS = 1000;
const CLEAR_LINE = '\r\x1b[K';

/** Shows that slow work goes on: animated on a terminal, and as one line elsewhere. */
export async function withProgress<T>(label: string, work: Promise<T>): Promise<T> {
  const { stderr } = process;
  const startedAt = Date.now();
  let animation: NodeJS.Timeout | undefined;
  let frame = 0;
  const draw = (): void => {
    const seconds = Math.floor((Date.now() - startedAt) / 1000);
    const line = `${FRAMES[frame++ % FRAMES.length]} ${seconds} s  ${oneLine(label)}`;
    stderr.write(CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1));
  };
  const delay = setTimeout(() => {
    if (isTerminal(stderr)) animation = setInterval(draw, FRAME_MS);
    else note(`${label}…`);
  }, QUIET_MS);
  try {
    return await work;
  } finally {
    clearTimeout(delay);
    clearInterval(animation);
    if (frame > 0) stderr.write(CLEAR_LINE);
  }
}
