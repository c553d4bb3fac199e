import { readSettings, Settings } from '../config/settings';
import { stopOnSignals } from './shutdown';

afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

it('exits ten seconds after the timeout where the application never closes', () => {
  jest.useFakeTimers();
  jest.spyOn(process, 'on').mockReturnThis();
  const exit = jest.spyOn(process, 'exit').mockReturnValue(undefined as never);
  const logger = { log: jest.fn(), error: jest.fn() };
  const settings = readSettings({ MCP_BOX_SHUTDOWN_TIMEOUT: '3' });
  const app: any = {
    get: (token) => (token === Settings ? settings : logger),
    close: () => new Promise(() => undefined),
  };
  stopOnSignals(app)();
  jest.advanceTimersByTime(12_999);
  expect(exit).not.toHaveBeenCalled();
  jest.advanceTimersByTime(1);
  expect(exit).toHaveBeenCalledWith(1);
  expect(logger.error.mock.calls[0][0]).toContain('did not finish in 13 s');
});
