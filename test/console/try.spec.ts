import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import type { Browser } from 'playwright-core';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { launchChromium, Tab } from './browser';

const CODE = `
import enum, json, math
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal
from pydantic import BaseModel
from mcp_box import Context, File

class Color(enum.Enum):
    RED = "red"
    BLUE = "blue"

class Node(BaseModel):
    name: str
    children: list["Node"] = []

class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int

class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    good: bool

class Inner(BaseModel):
    words: list[str]
    count: int | None

@mcp.tool
def integer(n: int, factorial: bool = False) -> int:
    return math.factorial(n) if factorial else n

@mcp.tool
def numbers(price: Decimal = Decimal(0), untyped=None) -> str:
    return repr((price, untyped))

@mcp.tool
def states(sep: str = ", ", words: list[str] = ["x"], note: str | None = "n",
           color: Color | None = Color.RED, flag: bool | None = True) -> str:
    return repr((sep, words, note, color and color.value, flag))

@mcp.tool
def nested(tree: Node, colors: list[Color], day: date, pet: Cat | Dog, sizes: dict[str, int],
           at: datetime | None = None, pair: tuple[int, str] | None = None) -> dict:
    return dict(tree=tree, colors=colors, day=day, pet=pet, sizes=sizes, pair=pair)

@mcp.tool
def chatty(ctx: Context, unused: int = 0) -> dict:
    ctx.info("step one")
    ctx.warning({"id": 2**64})
    return {"a": [1.0]}

@mcp.tool
def measure(ctx: Context, data: File, more: list[File] = []) -> File:
    answer = ctx.elicit("How many copies?", int)
    copies = answer.data if answer.action == "accept" else 0
    return File(data=b"".join(each.read_bytes() for each in [data, *more]) * copies, name="copies.bin")

@mcp.tool
def deep(n: int = 40) -> None:
    def ping(n: int) -> None:
        if n == 0:
            raise KeyError("the cause")
        pong(n - 1)
    def pong(n: int) -> None:
        ping(n)
    ping(n)

@mcp.tool
def echo(text: str, whole: int, price: Decimal, real: float, inner: Inner, anything: Any) -> dict:
    seen = dict(text=text, whole=str(whole), price=format(price, "f"), real=repr(real), inner=repr(inner.count))
    return {"seen": json.dumps(seen), "back": [text, whole, inner, anything]}
`;

const ASKS_LATE = `
import time
from mcp_box import Context

@mcp.tool
def late(ctx: Context) -> str:
    first = ctx.elicit("Where?", {"eu": {"title": "Europe"}, "us": {"title": "America"}})
    time.sleep(3)
    return f"{first.data} {ctx.elicit('Sure?', bool).data}"
`;

const choosing = (choices: string) => `from typing import Literal
@mcp.tool
def pick(letter: Literal[${choices}] = "a") -> str:
    return f"got {letter}"
`;

let box: Box;
let browser: Browser;
let tab: Tab;

async function open(tool: string) {
  await tab.go('catalogue', tool);
  await tab.page.getByRole('heading', { name: tool, exact: true }).waitFor();
  await tab.page.getByRole('button', { name: 'Run', exact: true }).waitFor();
}

const block = (label: string) =>
  tab.result.locator('figure', { has: tab.page.getByLabel(`Copy: ${label}`) }).locator('pre');

/** Every test changes the form first, which takes the last result away. */
async function run() {
  await tab.press('Run');
  return block('Result').textContent();
}

const sendAs = (path: string, label: string) =>
  tab.field(`Send ${path} as`).selectOption({ label });
const json = () => tab.field('Arguments as JSON');

beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('values', CODE);
  browser = await launchChromium();
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await tab.signIn(box);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
});

it('sends, shows and copies every digit of an integer', async () => {
  await open('integer');
  await tab.field('n').fill('1234567890123456789');
  expect(await run()).toBe('1234567890123456789');
  await tab.result.getByText('Structured result').click();
  const structured = '{\n  "result": 1234567890123456789\n}';
  expect(await block('JSON').textContent()).toBe(structured);
  await tab.press('Copy: JSON');
  expect(await tab.page.evaluate('navigator.clipboard.readText()')).toBe(structured);

  await tab.field('n').fill('+9007199254740993 ');
  expect(await run()).toBe('9007199254740993');

  await tab.field('n').fill('200');
  await tab.field('factorial').selectOption('true');
  const factorial = Array.from({ length: 200 }, (_, n) => BigInt(n + 1)).reduce((a, b) => a * b);
  expect(await run()).toBe(String(factorial));
  expect(await block('JSON').textContent()).toContain(`: ${factorial}\n`);
});

it('takes the result away when a value changes, and names a bad one', async () => {
  await tab.field('n').fill('12x');
  await tab.result.waitFor({ state: 'detached' });
  await tab.press('Run');
  await tab.sees('n must be a number, not "12x".', tab.page.getByRole('alert'));
  expect(await tab.result.count()).toBe(0);
  await tab.field('n').fill('12');
  await tab.page.getByRole('alert').waitFor({ state: 'detached' });
});

it('keeps the digits of a Decimal, and an untyped float a float', async () => {
  await open('numbers');
  await tab.field('price').fill('12345678901234567.89');
  await tab.field('untyped').fill('1.0');
  expect(await run()).toBe("(Decimal('12345678901234567.89'), 1.0)");
  await sendAs('price', 'number');
  await tab.field('price').fill('19.90');
  await tab.field('untyped').fill('plain words');
  expect(await run()).toBe("(Decimal('19.90'), 'plain words')");
});

it('tells not sent, null and empty apart', async () => {
  await open('states');
  expect(await tab.field('sep').getAttribute('placeholder')).toBe('Not sent. Default: ", "');
  expect(await run()).toBe("(', ', ['x'], 'n', 'red', True)");

  await sendAs('sep', 'string');
  await sendAs('words', 'list');
  for (const name of ['note', 'color', 'flag']) await sendAs(name, 'null');
  expect(await run()).toBe("('', [], None, None, None)");

  await sendAs('sep', 'not sent');
  for (const word of ['', ' ', '[]']) {
    await tab.press('Add item to words');
    await tab.page.keyboard.type(word);
  }
  await tab.field('flag').selectOption('false');
  expect(await run()).toBe("(', ', ['', ' ', '[]'], None, None, False)");
});

it('has fields for models, choices in lists, dates, unions, dicts and tuples', async () => {
  await open('nested');
  await tab.field('tree.name').fill('root');
  await tab.press('Add item to tree.children');
  await tab.press('Add item to tree.children[0].children');
  await tab.field('tree.children[0].children[0].name').fill('leaf');
  await tab.press('Add item to colors');
  await tab.field('colors[0]').selectOption({ label: 'blue' });
  expect(await tab.field('day').getAttribute('type')).toBe('date');
  await tab.field('day').fill('2030-02-28');
  await tab.sees('For example: 2030-01-31T09:30:00Z');
  await sendAs('pet', 'Dog');
  await tab.field('pet.good').selectOption('true');
  await tab.press('Add key to sizes');
  await tab.page.keyboard.type('__proto__');
  await tab.field('sizes.__proto__').fill('7');
  await tab.press('Fill in pair');
  await tab.field('pair[0]').fill('1');
  expect(JSON.parse((await run())!)).toEqual({
    tree: { name: 'root', children: [{ name: '', children: [{ name: 'leaf', children: [] }] }] },
    colors: ['blue'],
    day: '2030-02-28',
    pet: { kind: 'dog', good: true },
    sizes: { ['__proto__']: 7 },
    pair: [1, ''],
  });
});

it('keeps the JSON and the fields in step, and sends no JSON that it cannot read', async () => {
  await tab.page.getByText('Edit as JSON').click();
  expect(await json().inputValue()).toContain('"kind": "dog"');
  await json().fill(
    '{"pet": {"lives": 9007199254740993}, "colors": ["green"], "day": "soon", "x": 1}',
  );
  expect(await tab.field('pet.lives').inputValue()).toBe('9007199254740993');
  // What fits no control is still shown.
  expect(await tab.field('colors[0]').inputValue()).toBe('"green"');
  expect(await tab.field('day').inputValue()).toBe('soon');
  await tab.press('Remove x');
  expect(await json().inputValue()).toMatch(/"lives": 9007199254740993[^]*"soon"\n}$/);

  await json().fill('{"day": ');
  await tab.press('Run');
  await tab.sees('The JSON cannot be read.', tab.page.getByRole('alert'));
  expect(await tab.field('day').inputValue()).toBe('soon');
});

it('drops the result and a choice that is gone when a new version is saved', async () => {
  await box.mustAdd('pick', choosing('"a", "b", "c"'));
  await tab.go('tools', 'pick');
  await tab.field('letter').selectOption({ label: 'b' });
  expect(await run()).toBe('got b');
  await tab.write(`${choosing('"a", "b", "c"')}# The same schema.\n`);
  await tab.press('Save');
  await tab.result.waitFor({ state: 'detached' });
  expect(await run()).toBe('got b');

  await tab.write(choosing('"a", "c"'));
  await tab.press('Save');
  await tab.result.waitFor({ state: 'detached' });
  expect(await tab.field('letter').locator(':checked').textContent()).toBe(
    'Not sent. Default: "a"',
  );
  expect(await run()).toBe('got a');
});

it('indents a JSON result, shows log messages, and marks a result whose form has changed', async () => {
  await open('chatty');
  expect(await run()).toBe('{\n  "a": [\n    1.0\n  ]\n}');
  expect(await block('Messages').textContent()).toBe(
    '[info] step one\n[warning] {\n  "id": 18446744073709551616\n}',
  );

  const held = tab.page.waitForRequest('**/call/chatty');
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await tab.page.route('**/call/chatty', (route) => released.then(() => route.continue()));
  await tab.press('Run');
  await held;
  await tab.field('unused').fill('1');
  release();
  await tab.sees('This call began before the last change', tab.result);
});

it('shows the final exception of a long error, in the form and in the call log', async () => {
  await open('deep');
  await tab.press('Run');
  expect(await block('Error').textContent()).toMatch(/^Traceback[^]{3000,}KeyError: 'the cause'$/);
  await tab.go('activity');
  await tab.press("deep KeyError: 'the cause'");
  await tab.sees(/…[^]*KeyError: 'the cause'/, tab.page.getByRole('dialog'));
  await tab.page.keyboard.press('Escape');
});

it("takes files, answers the tool's question, and downloads what it returns", async () => {
  const file = (name: string, ...bytes: number[]) => ({
    name,
    mimeType: 'a/b',
    buffer: Buffer.from(bytes),
  });
  await open('measure');
  await tab.field('data').setInputFiles(file('é.bin', 0, 255));
  await tab.field('more').setInputFiles([file('a', 1), file('b', 2)]);
  await tab.press('Run');
  await tab.sees('How many copies?', tab.result);
  await tab.field('Value').fill('many');
  await tab.press('Answer');
  await tab.sees('must be a number', tab.result);
  await tab.field('Value').fill('2');
  await tab.page.keyboard.press('Enter');
  const [saved] = await Promise.all([
    tab.page.waitForEvent('download'),
    tab.press('Download copies.bin'),
  ]);
  expect([...readFileSync(await saved.path())]).toEqual([0, 255, 1, 2, 0, 255, 1, 2]);
});

it('declines a question, cancels its call, and cancels it on leaving the page', async () => {
  await tab.press('Run');
  await tab.press('Decline');
  await tab.sees('Download copies.bin', tab.result);
  await tab.press('Run');
  await tab.press('Cancel call');
  await tab.sees('The call was cancelled.', tab.result);
  await tab.press('Run');
  await tab.sees('How many copies?', tab.result);
  await tab.go('catalogue');
  await eventually(async () => {
    const { items } = await box.must('GET', '/calls?tool=measure');
    expect(items.map(({ outcome }) => outcome)).toEqual(['cancelled', 'cancelled', 'ok', 'ok']);
  });
});

it('replaces a question with the failure of a call that ended unanswered', async () => {
  await open('measure');
  await tab.field('data').setInputFiles({ name: 'a', mimeType: 'a/b', buffer: Buffer.from('a') });
  const [reply] = await Promise.all([
    tab.page.waitForResponse('**/call/measure'),
    tab.press('Run'),
  ]);
  await tab.sees('How many copies?', tab.result);
  await box.must('POST', `/running/${(await reply.json()).call_id}/cancel`);
  expect(await block('Error').textContent()).toContain('cancelled');
});

it('answers a call before and after it goes into the background', async () => {
  await box.mustAdd('late', ASKS_LATE);
  await box.must('PUT', '/tools/late/policy', { background: true });
  await open('late');
  await tab.press('Run');
  await tab.field('Value').selectOption({ label: 'America' });
  await tab.press('Answer');
  await tab.sees('runs in the background', tab.result);
  await tab.sees('Sure?', tab.result);
  await tab.field('Value').selectOption('false');
  await tab.press('Answer');
  expect(await block('Result').textContent()).toBe('us False');
  expect(await tab.page.locator('main').textContent()).not.toContain('get_call');
});

it('gets generated values back unchanged', async () => {
  // A text area holds every line break as \n.
  const text = fc.string({
    unit: fc.oneof(
      fc.constantFrom(' ', '\n', '\t', '"', '\\', '1', '€', '😀', '\u202e'),
      fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 }),
    ),
  });
  const whole = fc
    .oneof(fc.bigInt(), fc.bigInt(2n ** 53n, 10n ** 16n), fc.bigInt(-9n, 9n))
    .map(String);
  const decimal = fc.stringMatching(/^-?[1-9]\d{0,24}\.\d{1,8}0?$/);
  const { json: anything } = fc.letrec<{ json: string }>((self) => ({
    json: fc.oneof(
      { maxDepth: 2 },
      fc.oneof(
        whole,
        fc.constantFrom('null', 'true', '1.0', '-0.0', '0.1'),
        text.map((each) => JSON.stringify(each)),
      ),
      fc.array(self('json'), { maxLength: 3 }).map((items) => `[${items.join(',')}]`),
      fc.tuple(text, self('json')).map(([key, value]) => `{${JSON.stringify(key)}:${value}}`),
    ),
  }));
  const values = fc.record({
    text,
    whole,
    price: decimal,
    priceAs: fc.constantFrom('string', 'number'),
    real: fc.double({ noNaN: true, noDefaultInfinity: true }),
    words: fc.array(text, { maxLength: 2 }),
    count: fc.option(whole, { freq: 3 }),
    anything,
  });
  const compact = (shown: string) => shown.replace(/("(?:[^"\\]|\\.)*")|\s/g, '$1');

  await open('echo');
  await fc.assert(
    fc.asyncProperty(
      values,
      async ({ text, whole, price, priceAs, real, words, count, anything }) => {
        await tab.field('text').fill(text);
        await tab.field('whole').fill(whole);
        await sendAs('price', priceAs);
        await tab.field('price').fill(price);
        await tab.field('real').fill(Object.is(real, -0) ? '-0.0' : String(real));
        while (await tab.field('inner.words[0]').count())
          await tab.field('Remove inner.words[0]').press('Enter');
        for (const word of words) {
          await tab.field('Add item to inner.words').press('Enter');
          await tab.page.keyboard.insertText(word);
        }
        await (count === null
          ? sendAs('inner.count', 'null')
          : tab.field('inner.count').fill(count));
        await tab.field('anything').fill(anything);
        await tab.page.keyboard.press('Enter');

        const shown = (await block('JSON').textContent())!;
        const seen = JSON.parse(JSON.parse(shown).seen);
        expect({ ...seen, real: Number(seen.real) }).toEqual({
          text,
          whole,
          price,
          real,
          inner: count ?? 'None',
        });
        const inner = `{"words":${JSON.stringify(words)},"count":${count}}`;
        expect(compact(shown)).toContain(
          `"back":[${JSON.stringify(text)},${whole},${inner},${anything}]`,
        );
        expect(await block('Result').textContent()).toBe(shown);
      },
    ),
    { seed: 20, numRuns: 15, endOnFailure: true },
  );
});
