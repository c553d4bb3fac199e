/**
 * For lists that change with every call. A `Set` or `Map` would work too, but V8 chains the hash
 * tables that they outgrow, which stops the young-generation collector from freeing finished calls.
 */
export function removeItem<T>(list: T[], item: T): void {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
}
