import { eventually } from '../support/eventually';
import { python, useTools } from './tool-fixture';

const talking = python`
from concurrent.futures import ThreadPoolExecutor
from mcp_box import Context, box

@mcp.tool
async def awaited(ctx: Context):
    await ctx.report_progress(1, 2, "half")
    await ctx.warning("careful")

@mcp.tool
def plain(ctx: Context):
    ctx.report_progress(1, 2, "half")
    ctx.warning("careful")

@mcp.tool
def threaded(ctx: Context):
    with ThreadPoolExecutor() as threads:
        threads.submit(plain, ctx).result()

@mcp.tool
def levels(ctx: Context):
    ctx.debug("d")
    ctx.info({"n": float("nan")})
    ctx.error("e", logger_name="db")
    ctx.log("notice", "n")

@mcp.tool
def who():
    return box.caller

contexts = []

@mcp.tool
def keeps_contexts(ctx: Context):
    contexts.append(ctx)
    for number, context in enumerate(contexts):
        context.info(number)

@mcp.tool
def wrong_level(ctx: Context):
    ctx.log("loud", "x")
`;

const tools = useTools({ talking });
let logs: unknown[];

beforeEach(async () => {
  logs = [];
  tools.client().setNotificationHandler('notifications/message', ({ params }) => {
    logs.push(params);
  });
  await tools.client().setLoggingLevel('debug');
});

it.each(['awaited', 'plain', 'threaded'])('%s: sends progress and logs', async (name) => {
  const progress: unknown[] = [];
  await tools.client().callTool({ name }, { onprogress: (step) => progress.push(step) });
  expect(progress).toEqual([{ progress: 1, total: 2, message: 'half' }]);
  await eventually(() => expect(logs).toMatchObject([{ level: 'warning', data: 'careful' }]));
});

it('names the caller', async () => {
  expect(await tools.json('who')).toEqual({ id: 'anonymous', name: 'anonymous', roles: [] });
});

it('logs text and data at each level', async () => {
  await tools.text('levels');
  await eventually(() =>
    expect(logs).toMatchObject([
      { level: 'debug', data: 'd' },
      { level: 'info', data: { n: null } },
      { level: 'error', data: 'e', logger: 'db' },
      { level: 'notice', data: 'n' },
    ]),
  );
});

it('silences the context of a call that has ended', async () => {
  await tools.text('keeps_contexts');
  await tools.text('keeps_contexts');
  await eventually(() => expect(logs).toMatchObject([{ data: 0 }, { data: 1 }]));
});

it('names a log level that does not exist', async () => {
  expect(await tools.failure('wrong_level')).toContain("'loud' is not a log level");
});
