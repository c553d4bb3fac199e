/** Longer than any URL worth showing. The patterns below are quadratic in a word's length. */
const MAX_WORD_LENGTH = 2000;

/** Cuts every URL down to its host: indexes put tokens in the user, the path or the query. */
export function redact(text: string): string {
  return text
    .replace(/\S+/g, (word) => (word.length > MAX_WORD_LENGTH ? '…' : word))
    .replace(/(?<=:\/\/)\S*@/g, '')
    .replace(/(?<=\bhttps?:\/\/)([^\s/?#`'"]*)[/?#][^\s`'"]*?(?=[).,:]*(?:[\s`'"]|$))/gi, '$1/…')
    .replace(/(?<![^\s`'"=])[^\s`'":@]+:(?!\/\/)[^\s`'"]+@/g, '');
}
