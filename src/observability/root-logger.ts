import { type Logger, type LoggerOptions, pino, stdSerializers, stdTimeFunctions } from 'pino';
import type { Settings } from '../config/settings';
import { type LogRecord, readableLine } from './readable-line';
import { RotatingLogFile } from './rotating-log-file';

const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;
const FRAMEWORK_CONTEXT =
  /^(InstanceLoader|Nest(Application|Factory|Microservice)|RouterExplorer|RoutesResolver)$/;

const hooks: LoggerOptions['hooks'] = {
  logMethod(args, log, level) {
    const context = (args[0] as { context?: unknown } | undefined)?.context;
    const isFramework = typeof context === 'string' && FRAMEWORK_CONTEXT.test(context);
    const isChatter = isFramework && level === this.levels.values.info;
    (isChatter ? this.debug : log).apply(this, args);
  },
};

/**
 * An error's other properties are left out, since libraries attach requests and credentials to
 * errors.
 */
function describeError(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const { type, message, stack } = stdSerializers.err(error);
  return { type, message, stack };
}

/** Readable lines go to stderr, since stdout carries the protocol under stdio. */
function show(record: LogRecord): void {
  // Some stdio clients never read stderr. The file still gets every line.
  if (process.stderr.writableLength > MAX_BACKLOG_BYTES) return;
  process.stderr.write(readableLine(record, process.stderr.isTTY && !process.env.NO_COLOR));
}

/** The one logger of the process. It writes in the calling thread, so an exit loses no line. */
export function createRootLogger(settings: Settings): Logger {
  // A closed terminal or pipe is no reason to stop serving.
  process.stderr.on('error', () => undefined);
  const file = new RotatingLogFile(settings.paths.logs, settings.general.logBytes, (msg) =>
    show({ level: 'warn', time: new Date().toISOString(), context: 'Log', msg }),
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
      show(JSON.parse(line) as LogRecord);
    },
  });
}
