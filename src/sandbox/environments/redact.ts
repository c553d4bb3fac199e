/** Cuts every URL down to its host: indexes put tokens in the user, the path or the query. */
export function redact(text: string): string {
  return text
    .replace(/(?<=:\/\/)\S*@/g, '')
    .replace(/(?<=\bhttps?:\/\/)([^\s/?#`'"]*)[/?#][^\s`'"]*?(?=[).,:]*(?:[\s`'"]|$))/gi, '$1/…')
    .replace(/(?<![^\s`'"=])[^\s`'":@]+:(?!\/\/)[^\s`'"]+@/g, '');
}
