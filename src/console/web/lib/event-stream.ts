/** The server writes at least every 15 seconds. */
const MAX_SILENCE_MS = 25_000;

/** The lines of server-sent events, a batch for each piece read. EventSource cannot send a key. */
export async function* readLines(response: Response): AsyncGenerator<string[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (;;) {
    // A frozen server or a dead link closes nothing.
    const silence = setTimeout(() => void reader?.cancel(), MAX_SILENCE_MS);
    const piece = await reader?.read().finally(() => clearTimeout(silence));
    if (!piece?.value) return;
    const lines = (rest + piece.value).split('\n');
    rest = lines.pop() ?? '';
    yield lines;
  }
}
