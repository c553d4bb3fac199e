import { InvalidError } from '../common/refusals';
import { decodeBytes, findInvalidBytes } from '../common/text';
import { parseJsonText } from '../http/json-body';
import { validated } from '../http/validation';
import { SecretDto } from './secret.dto';

/** `{"value": …}`, or the bare value without the line break that `echo` or an editor ends it with. */
export function secretIn(body: Buffer, contentType = ''): string {
  if (findInvalidBytes(body))
    throw new InvalidError('A secret must be text. Encode a binary one with base64.');
  const text = decodeBytes(body);
  // curl -d sends JSON as a form. A secret that itself starts so must be sent as text/plain.
  const isJson =
    /json/i.test(contentType) ||
    (!/^text\//i.test(contentType) && /^\s*\{\s*"value"\s*:/.test(text));
  return validated(
    SecretDto,
    isJson ? parseJsonText(text, 'The body') : { value: text.replace(/\r?\n$/, '') },
  ).value;
}
