export const CANCELLED = 'The call was cancelled.';

/** Tells a call to stop. Making an `AbortSignal` costs a tenth of a quick call, so that is put off. */
export class Cancellation {
  cancelled = false;
  private listeners: (() => void)[] = [];
  private controller?: AbortController;

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.cancelled) this.controller.abort();
    return this.controller.signal;
  }

  addListener(listener: () => void): void {
    this.listeners.push(listener);
  }

  removeListener(listener: () => void): void {
    this.listeners = this.listeners.filter((other) => other !== listener);
  }

  cancel(): void {
    if (this.cancelled) return;
    this.cancelled = true;
    for (const listener of this.listeners) listener();
    this.controller?.abort();
  }
}
