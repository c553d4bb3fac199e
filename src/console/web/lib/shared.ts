import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside the tree of components, which may follow it with `useShared`. */
export class Shared<Value> {
  readonly listeners = new Set<() => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export function useShared<Value>(shared: Shared<Value>): Value {
  const [, setSeen] = useState(shared.value);
  useLayoutEffect(() => {
    const listener = (): void => setSeen(shared.value);
    shared.listeners.add(listener);
    return () => void shared.listeners.delete(listener);
  }, [shared]);
  return shared.value;
}
