/**
 * For lists that change with every call. A busy `Set` or `Map` would do as well, but V8 links the
 * tables that it outgrows, which keeps finished calls from the young generation's collector.
 */
export function removeItem<T>(list: T[], item: T): void {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
}
