import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import type { Box } from '../support/box';
import { eventually } from '../support/eventually';

export function launchChromium() {
  const executablePath = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((directory) =>
      ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(directory, name)),
    )
    .find(existsSync);
  if (!executablePath) throw new Error("The console's tests need chromium on the PATH.");
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** One tab, used as a person would. It notes all that must never happen on a page. */
export class Tab {
  /** Uncaught errors, violations of the CSP, and requests for anything outside the console's URL. */
  readonly faults: string[] = [];

  private constructor(
    readonly page: Page,
    readonly url: string,
  ) {
    page.setDefaultTimeout(30_000);
    page.on('pageerror', (error) => this.faults.push(error.message));
    page.on('console', (message) => {
      if (/Content.Security.Policy|Trusted/i.test(message.text())) this.faults.push(message.text());
    });
    page.on('request', (request) => {
      if (![url, 'data:'].some((start) => request.url().startsWith(start)))
        this.faults.push(request.url());
    });
  }

  static async open(browser: Browser, url: string) {
    return new Tab(await browser.newPage(), url);
  }

  async signIn(box: Box) {
    const { path } = await box.must('POST', '/console-links');
    await this.page.goto(this.url + path.slice(1));
    await this.page.getByRole('navigation', { name: 'Main' }).waitFor();
  }

  /** Loads nothing anew: only the fragment changes. */
  go(...segments: string[]) {
    return this.page.goto(`${this.url}#/${segments.map(encodeURIComponent).join('/')}`);
  }

  press(name: string, within: Page | Locator = this.page) {
    return within.getByRole('button', { name, exact: true }).click();
  }

  follow(name: string) {
    return this.page.getByRole('link', { name }).first().click();
  }

  /** Presses a button of the topmost dialog. */
  answer(name: string) {
    return this.press(name, this.page.getByRole('dialog').last());
  }

  field(label: string) {
    return this.page.getByLabel(label, { exact: true });
  }

  sees(text: string | RegExp, within: Page | Locator = this.page) {
    return within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  get result() {
    return this.page.getByRole('region', { name: 'Result' });
  }

  async write(code: string) {
    await this.field('Python code').click();
    await this.page.keyboard.press('ControlOrMeta+a');
    await this.page.keyboard.insertText(code);
  }

  hasRows(count: number) {
    return eventually(async () => expect(await this.page.locator('tbody tr').count()).toBe(count));
  }
}
