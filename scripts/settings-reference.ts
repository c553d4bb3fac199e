import type { Setting, SettingGroup } from '../src/config/setting';

type Groups = Record<string, SettingGroup>;

const ORIGIN = 'Generated from src/config by `npm run docs`.';
const COMMENT_WIDTH = 96;
const TITLES: Record<string, string> = {
  oauth: 'OAuth',
  e2b: 'E2B',
  hostops: 'SSH hosts',
  llms: 'Documentation',
};

/** The text of `docs/reference/settings.md`, before Prettier formats it. */
export function settingsPage(groups: Groups): string {
  const sections = Object.entries(groups).map(([name, group]) =>
    [`## ${title(name)}\n`, ...Object.values(group).map(listItem)].join('\n'),
  );
  return [
    `<!-- ${ORIGIN} -->`,
    '# Settings',
    'Settings are environment variables, shown here as `NAME=default`. An empty value counts as ' +
      'unset, and an invalid one stops the server from starting. Sizes are in bytes, or take a ' +
      'unit: `512KiB`, `8MiB`, `1GiB`.',
    '`serve`, `doctor`, `export` and `import` also read `.env` in the working directory, and ' +
      '`stdio` reads the one in the home. The environment overrides the file. The file may be ' +
      'UTF-8 or UTF-16, with quotes, `export` and `#` comments.',
    ...sections,
  ].join('\n\n');
}

/** The text of `.env.example`. Every line is a comment, so a plain copy changes nothing. */
export function envExample(groups: Groups): string {
  const blocks = Object.entries(groups).flatMap(([name, group]) => [
    `# --- ${title(name)} ---`,
    ...Object.values(group).map(
      (setting) => `${comment(setting.description)}\n#${setting.name}=${setting.fallback ?? ''}`,
    ),
  ]);
  const header = `# Copy this file to .env, and uncomment what you change.\n# ${ORIGIN}`;
  return `${[header, ...blocks].join('\n\n')}\n`;
}

function title(name: string): string {
  return TITLES[name] ?? name.charAt(0).toUpperCase() + name.slice(1);
}

function listItem({ name, fallback, description }: Setting<unknown>): string {
  return `- \`${name}${fallback ? `=${fallback}` : ''}\`: ${description}`;
}

function comment(text: string): string {
  const lines = text.match(new RegExp(`\\S.{0,${COMMENT_WIDTH}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => `# ${line}`).join('\n');
}
