// Preloaded into a server, so that a test can ask how much memory is live rather than garbage.
process.on('SIGUSR2', () => {
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.stdout.write(`\nLive bytes: ${heapUsed + external}.\n`);
});
