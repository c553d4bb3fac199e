/** An item of a policy's `secrets` is `NAME`, or `VARIABLE=NAME` to give the secret under another name. */
export function secretBinding(item: string): { variable: string; secret: string } {
  const [variable = '', secret = variable] = item.split('=');
  return { variable, secret };
}

export function secretNames(items: readonly string[] = []): string[] {
  return items.map((item) => secretBinding(item).secret);
}
