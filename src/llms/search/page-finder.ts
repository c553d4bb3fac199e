import type { Entry } from '../text/index-parser';
import type { Section } from '../text/sections';

export type IndexLink = Pick<Entry, 'title' | 'url'>;

function titleKey(title: string): string {
  return title
    .toLowerCase()
    .replace(/[\\`*]/g, '')
    .trim();
}

/** An index often links a page's markdown form. */
function urlKey(url: string): string {
  return url.replace(/(?:\/index)?(?:\.html)?(?:\.mdx?)?\/?$/, '');
}

/** Finds in the site's index the pages that a full text gives no URL for. */
export class PageFinder {
  private readonly urlsByTitle = new Map<string, Set<string>>();
  private readonly pagesByTitle = new Map<string, Set<unknown>>();
  private readonly listed: ReadonlySet<string>;

  constructor(sections: readonly Section[], links: readonly IndexLink[]) {
    const add = <T>(map: Map<string, Set<T>>, title: string, value: T): void => {
      map.set(titleKey(title), (map.get(titleKey(title)) ?? new Set<T>()).add(value));
    };
    for (const { title, url } of links) add(this.urlsByTitle, title, url);
    for (const { path, page, unmarkedPage } of sections) {
      add(this.pagesByTitle, path[0] ?? '', page ?? unmarkedPage);
    }
    this.listed = new Set(links.map(({ url }) => urlKey(url)));
  }

  pageOf({ page, unmarkedPage }: Section): string | undefined {
    if (!unmarkedPage) return page;
    const { title = '', follows } = unmarkedPage;
    const urls = this.urlsByTitle.get(titleKey(title));
    // An index that lists the page before, and not this heading, shows it to be part of that page.
    if (!urls) return follows && this.listed.has(urlKey(follows)) ? follows : undefined;
    const isUnique = urls.size === 1 && this.pagesByTitle.get(titleKey(title))?.size === 1;
    return isUnique ? [...urls][0] : undefined;
  }
}
