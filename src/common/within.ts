/** Resolves to the work's result, or to undefined after the timeout. The work is not stopped. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const over = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms).unref();
  });
  return Promise.race([work, over]).finally(() => clearTimeout(timer));
}
