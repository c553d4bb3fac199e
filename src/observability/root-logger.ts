import { type Logger, type LoggerOptions, pino, stdSerializers, stdTimeFunctions } from 'pino';
import type { Settings } from '../config/settings';
import type { LogRecord } from './readable-line';
import { RotatingLogFile } from './rotating-log-file';
import { TerminalLog } from './terminal-log';

const FRAMEWORK_CONTEXT =
  /^(InstanceLoader|Nest(Application|Factory|Microservice)|RouterExplorer|RoutesResolver)$/;

const hooks: LoggerOptions['hooks'] = {
  logMethod(args, log, level) {
    const context = (args[0] as { context?: unknown } | undefined)?.context;
    const isChatter =
      level === this.levels.values.info &&
      typeof context === 'string' &&
      FRAMEWORK_CONTEXT.test(context);
    (isChatter ? this.debug : log).apply(this, args);
  },
};

/** An error's other properties are left out: libraries hang requests and credentials on them. */
function describeError(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const { type, message, stack } = stdSerializers.err(error);
  return { type, message, stack };
}

/** The one logger of the process. It writes in the calling thread, so an exit loses no line. */
export function createRootLogger(settings: Settings): Logger {
  const terminal = new TerminalLog();
  const file = new RotatingLogFile(settings.paths.logs, settings.general.logBytes, (msg) =>
    terminal.show({ level: 'warn', time: new Date().toISOString(), context: 'Log', msg }),
  );
  const options: LoggerOptions = {
    level: settings.general.logLevel,
    base: { pid: process.pid },
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
    serializers: { err: describeError },
    hooks,
  };
  return pino(options, {
    write(line) {
      file.write(line);
      terminal.show(JSON.parse(line) as LogRecord);
    },
  });
}
