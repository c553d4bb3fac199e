import { normalise, type Schema } from './schema';

/**
 * Reads a command's `--help`. What the command accepts is given as the schema of an object whose
 * fields are its flags, their variables, and its arguments by position.
 */
export function parseHelp(help: string): { subcommands: string[]; accepts: Schema } {
  const [usage, ...paragraphs] = help.replace(/\n {3,}/g, '  ').split('\n\n');
  const sections = paragraphs.map((text) => text.trim().split('\n  '));
  const rows = (heading: RegExp) =>
    sections
      .filter(([first]) => heading.test(first))
      .flatMap(([, ...lines]) => lines.map((line) => line.split(/ {2,}/)))
      .map(([term, ...words]) => ({ term, text: words.join(' ') }));

  const properties: Schema = {};
  const required: string[] = [];
  const placeholders = usage.match(/[<[](?!options\]|command\])\S+/g) ?? [];
  for (const [index, placeholder] of placeholders.entries()) {
    const described = rows(/^Arguments:$/).find(
      ({ term }) => placeholder.match(/[\w-]+/)![0] === term,
    );
    properties[`argument ${index + 1}`] = valueOf(placeholder, described?.text ?? '');
    if (placeholder.startsWith('<')) required.push(`argument ${index + 1}`);
  }

  const others = rows(/^(?!Arguments|Examples).*:$/);
  for (const { term, text } of others.filter(({ term }) => term.startsWith('-'))) {
    const [flags, placeholder] = term.split(/ (?=[<[])/);
    const variable = /\benv: (\w+)/.exec(text)?.[1];
    for (const name of [...flags.split(', '), ...(variable ? [`$${variable}`] : [])]) {
      const value = placeholder ? valueOf(placeholder, text) : { type: 'boolean' };
      if (placeholder?.startsWith('[')) value.type = [value.type, 'boolean'].flat();
      properties[name] = value;
    }
  }
  return {
    subcommands: others.flatMap(({ term }) => term.match(/^\w\S*/)?.[0].split('|') ?? []),
    accepts: normalise({ type: 'object', properties, required }),
  };
}

function valueOf(placeholder: string, text: string): Schema {
  const choices = /\bchoices: ("[^"]*"(?:, "[^"]*")*)/.exec(text)?.[1];
  return {
    type: placeholder.includes('...') ? ['string', 'array'] : 'string',
    enum: choices && JSON.parse(`[${choices}]`),
    default: /(?:\(|, )default: "?([^",)]*)/.exec(text)?.[1],
  };
}
