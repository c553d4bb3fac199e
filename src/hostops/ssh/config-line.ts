export interface Directive {
  /** In lower case. */
  readonly keyword: string;
  readonly values: string[];
}

const KEYWORD = /^\uFEFF?[ \t\r]*(?:"(\w+)"|(\w+)(?=[ \t\r=])[ \t\r]*=?)[ \t\r]*/;

/** Splits a line of an SSH config as OpenSSH does. Blank, comment and broken lines give nothing. */
export function parseConfigLine(line: string): Directive | undefined {
  const match = KEYWORD.exec(line);
  if (!match) return undefined;
  const values = splitValues(line.slice(match[0].length).replace(/(?<![ \t\r\f])[ \t\r\f]+$/, ''));
  return values && { keyword: (match[1] ?? match[2] ?? '').toLowerCase(), values };
}

function splitValues(text: string): string[] | undefined {
  const values: string[] = [];
  let value: string | undefined;
  let quote = '';
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at);
    if (!quote && (char === ' ' || char === '\t')) {
      if (value !== undefined) values.push(value);
      value = undefined;
      continue;
    }
    if (value === undefined && char === '#') break;
    value ??= '';
    const escapable = quote ? /['"\\]/ : /['"\\ ]/;
    if (char === '\\' && escapable.test(text.charAt(at + 1))) value += text.charAt(++at);
    else if (char === quote) quote = '';
    else if (!quote && (char === '"' || char === "'")) quote = char;
    else value += char;
  }
  if (quote) return undefined;
  return value === undefined ? values : [...values, value];
}
