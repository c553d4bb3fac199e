import { signal } from '@preact/signals';
import { useLayoutEffect } from 'preact/hooks';
import { attempt } from '../../common/attempt';
import { confirmDiscard } from './ui/dialog';

/** The fragment, such as `#/tools/report/policy` or `#/tools?q=report`. */
export const address = signal('');

/** Forms with unsaved changes. `within` is the path under which a form stays mounted. */
const unsaved = new Set<{ readonly within: string }>();

export function href(...segments: string[]): string {
  return `#/${segments.map(encodeURIComponent).join('/')}`;
}

/** What follows an `href` to set a page's filters. Empty values are left out. */
export function params(values: Readonly<Record<string, string | undefined>>): string {
  const given = Object.entries(values).filter((entry): entry is [string, string] => !!entry[1]);
  return given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '';
}

function pathOf(fragment: string): string {
  return fragment.split('?', 1)[0] ?? '';
}

function paramsOf(fragment: string): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(fragment.slice(pathOf(fragment).length)));
}

export function segmentsOf(fragment: string): string[] {
  const segments = pathOf(fragment).split('/').slice(1).filter(Boolean);
  return attempt(() => segments.map(decodeURIComponent)) ?? [];
}

/** A filter that is kept in the address, so that it outlasts Back and a reload. */
export function useParam(name: string, initial = ''): [string, (value: string) => void] {
  const set = (value: string): void => {
    const values = { ...paramsOf(address.value), [name]: value === initial ? '' : value };
    address.value = (pathOf(address.value) || '#/') + params(values);
    history.replaceState(null, '', address.value);
  };
  return [paramsOf(address.value)[name] ?? initial, set];
}

/** Goes there without asking about unsaved changes. */
export function go(fragment: string): void {
  history.pushState(null, '', fragment);
  address.value = fragment;
}

/** Resolves to whether nothing would be lost by going there, or the user accepts the loss. */
export async function mayLeaveFor(fragment: string): Promise<boolean> {
  if (!losesChanges(fragment)) return true;
  return confirmDiscard('What you changed on this page has not been saved.');
}

function losesChanges(fragment: string): boolean {
  return [...unsaved].some(({ within }) => !`${pathOf(fragment)}/`.startsWith(`${within}/`));
}

export function startRouter(): void {
  address.value = location.hash;
  addEventListener('hashchange', () => {
    const wanted = location.hash;
    if (losesChanges(wanted)) {
      history.replaceState(null, '', address.value);
      void mayLeaveFor(wanted).then((may) => may && go(wanted));
    } else address.value = wanted;
  });
  addEventListener('beforeunload', (event) => {
    if (unsaved.size > 0) event.preventDefault();
  });
}

export function useUnsaved(isUnsaved: boolean, within: string): void {
  useLayoutEffect(() => {
    if (!isUnsaved) return;
    const entry = { within };
    unsaved.add(entry);
    return () => void unsaved.delete(entry);
  }, [isUnsaved, within]);
}
