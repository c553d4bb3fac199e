/** What a `box.yaml` may have besides `uploads`, and what one entry of each is called. */
export const SECTION_NOUNS = {
  roles: 'role',
  approval_rules: 'approval rule',
} as const;

export type SectionName = keyof typeof SECTION_NOUNS;
export const SECTION_NAMES = Object.keys(SECTION_NOUNS) as SectionName[];
