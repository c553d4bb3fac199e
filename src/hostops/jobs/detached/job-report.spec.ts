import { parseReport, stateIn, TAG, windowIn } from './job-report';

const reportOf = (...lines: string[]) =>
  parseReport(`Welcome!${lines.map((line) => `${TAG} ${line}\r\n`).join('')}`);

describe("a host's report of a job", () => {
  it.each([
    [['alive'], { status: 'running', endConfirmed: null }],
    [['alive', 'exit 0'], { status: 'done', exitCode: 0 }],
    [['exit 3', 'unwritable'], { exitCode: 3, error: expect.stringContaining('disk') }],
    [['alive', 'killed '], { status: 'running', endConfirmed: false }],
    [['killed '], { status: 'killed', endConfirmed: false }],
    [['killed confirmed'], { status: 'killed', endConfirmed: true }],
    [[], { status: 'error', error: expect.stringContaining('vanished') }],
    [['missing'], { status: 'error', error: expect.stringContaining('not on the host') }],
  ])('reads %j', (lines, state) => {
    expect(stateIn(reportOf(...lines))).toMatchObject(state);
  });

  it('decodes a window, and does not take a lost one for silence', () => {
    const report = reportOf('stdout 8 10 4 8 6869');
    const gap = { from: 4, to: 8 };
    expect(windowIn(report, 'stdout')).toEqual({
      start: 8,
      total: 10,
      gap,
      bytes: Buffer.from('hi'),
    });
    expect(() => windowIn(report, 'stderr')).toThrow("the job's stderr");
  });
});
