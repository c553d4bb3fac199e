import type { CallToolResult } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { within } from '../../common/within';
import type { GuestProcess, Program } from '../program';
import { GuestError } from '../sandbox.errors';
import type { Call } from './guest-message';
import { printable } from './guest-output';

const FLUSH_MS = 250;

const logger = new Logger('Egress');

/** Tells a call, or an import, why the connections that were tried while it ran have failed. */
export class NetworkNotes {
  private readonly began = performance.now();

  constructor(
    private readonly program: Program,
    private readonly guest: GuestProcess,
    private readonly call?: Call,
    /** False if the failures may belong to another caller, in which case they only go to the log. */
    private readonly mayTell = (): boolean => true,
  ) {}

  /** Logs them, and adds them to a result that is an error. */
  readonly addToResult = async (result: CallToolResult): Promise<CallToolResult> => {
    if (!result.isError) {
      this.log();
      return result;
    }
    const [first, ...rest] = result.content;
    const said = first?.type === 'text' ? first.text : undefined;
    const text = await this.addTo(said ?? '');
    if (text === (said ?? '')) return result;
    const others = said === undefined ? result.content : rest;
    return { ...result, content: [{ type: 'text', text: text.trimStart() }, ...others] };
  };

  readonly addToError = async (error: unknown): Promise<never> => {
    if (error instanceof GuestError) error.message = await this.addTo(error.message);
    throw error;
  };

  private async addTo(text: string): Promise<string> {
    const { networkFailures } = this.guest;
    if (networkFailures) await within(FLUSH_MS, networkFailures.flush());
    const notes = this.log().filter((note) => !text.includes(note));
    return notes.length > 0 ? `${text}\n\n${notes.map((note) => `${note}.`).join('\n')}` : text;
  }

  private log(): string[] {
    const { name, mask } = this.program;
    const failures = this.guest.networkFailures?.since(this.began) ?? [];
    const notes = failures.map((note) => printable(mask?.text(note) ?? note));
    const mayTell = this.mayTell();
    for (const note of notes) {
      if (mayTell) this.call?.context.captureOutput(note);
      logger.warn(printable(`${name}/${this.call?.label ?? 'import'}: ${note}`));
    }
    return mayTell ? notes : [];
  }
}
