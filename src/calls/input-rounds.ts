import {
  type ClientCapabilities,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
} from '@modelcontextprotocol/server';
import type { Call, CallClient } from './call';
import {
  type Answers,
  describeMissing,
  type InputRequests,
  isAnswerTo,
  missingCapabilities,
} from './input-requests';
import type { InputRequest } from '../common/client-link';
import { CANCELLED, toolError } from '../common/tool-error';
import { isUrlElicitation } from '../common/url-elicitation';

const DECLINED = 'The user did not agree to open the URL that this needs.';

/** One of the requests that carry a call: the first, or a retry. */
export interface Round {
  readonly listener: CallClient;
  readonly clientCapabilities?: ClientCapabilities;
  readonly inputResponses?: Record<string, unknown>;
  readonly requestState?: string;
}

/** The answer that one request waits for. */
export type PendingResult = Pick<Call, 'result' | 'cancel'>;

interface OpenRound {
  readonly round: Round;
  /** Whether its responses have been used. They can answer only one question. */
  spent: boolean;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

interface Question {
  readonly unanswered: Map<string, InputRequest>;
  readonly answers: [string, Answers[string]][];
  resolve(answers: Answers): void;
  reject(error: unknown): void;
}

/** The requests that carry one call, on 2026-07-28 or by REST. Each ends with its result, or with a question. */
export class InputRounds {
  /** Present once the first request is served. */
  call?: Call;
  private open?: OpenRound;
  private latest?: Round;
  private readonly questions: Question[] = [];
  private ending?: (open: OpenRound) => void;
  private lacking?: MissingRequiredClientCapabilityError;

  /** `park` keeps the call for a retry and returns its `requestState`, or throws. */
  constructor(
    private readonly start: (client: CallClient) => Call,
    private readonly park: (call: Call) => string,
  ) {}

  serve(round: Round): PendingResult {
    const result = new Promise<Result>((resolve, reject) => {
      this.open = { round, spent: false, resolve, reject };
    });
    this.latest = round;
    if (!this.call) this.begin(round);
    this.advance();
    const cancel = (): void => {
      if (this.open?.round === round) this.call?.cancel();
    };
    return { result, cancel };
  }

  private begin({ clientCapabilities, listener }: Round): void {
    const { reservation, maxWaitSeconds, arrival } = listener;
    const latest = (): CallClient | undefined => this.latest?.listener;
    const result = this.run({
      clientCapabilities,
      reservation,
      maxWaitSeconds,
      arrival,
      // Each request says for itself whether its answer may be a task.
      get tasks() {
        return latest()?.tasks;
      },
      reportProgress: (progress) => this.open?.round.listener.reportProgress(progress),
      log: (message) => this.open?.round.listener.log(message),
      ask: (requests) => this.ask(requests, clientCapabilities),
    });
    // The tool may cope with a missing client capability, so report that only if the call fails.
    result.then(
      (result) =>
        this.end((open) =>
          result.isError && this.lacking ? open.reject(this.lacking) : open.resolve(result),
        ),
      (error: unknown) => this.end((open) => open.reject(this.lacking ?? error)),
    );
  }

  /**
   * 2026-07-28 has no URL-elicitation error. So its URLs are put to the client as questions, and the
   * call starts again once the user has agreed, as an older client would start it again itself.
   */
  private async run(client: CallClient): Promise<Result> {
    const call = (this.call = this.start(client));
    try {
      return await call.result;
    } catch (error) {
      if (!isUrlElicitation(error)) throw error;
      const requests = error.elicitations.map(
        ({ mode, message, url }, index) =>
          [
            `url-${index}`,
            { method: 'elicitation/create', params: { mode, message, url } },
          ] as const,
      );
      const answers = await this.ask(Object.fromEntries(requests), client.clientCapabilities);
      if (Object.values(answers).every(({ action }) => action === 'accept'))
        return this.run(client);
      if (call.request.method === 'tools/call') return toolError(DECLINED);
      throw new ProtocolError(ProtocolErrorCode.InternalError, DECLINED);
    }
  }

  private ask(requests: InputRequests, declared?: ClientCapabilities): Promise<Answers> {
    const requiredCapabilities = missingCapabilities(requests, declared);
    if (requiredCapabilities) {
      const message = describeMissing(requiredCapabilities);
      this.lacking = new MissingRequiredClientCapabilityError({ requiredCapabilities }, message);
      return Promise.reject(this.lacking);
    }
    return new Promise((resolve, reject) => {
      const unanswered = new Map(Object.entries(requests));
      this.questions.push({ unanswered, answers: [], resolve, reject });
      this.call?.context.signal.addEventListener('abort', this.dropQuestions);
      this.advance();
    });
  }

  private readonly dropQuestions = (): void => {
    for (const question of this.questions.splice(0)) question.reject(new Error(CANCELLED));
  };

  private end(ending: (open: OpenRound) => void): void {
    this.ending = ending;
    this.dropQuestions();
    this.advance();
  }

  /** Ends the open round, if there is something to tell the client. */
  private advance(): void {
    const { call, open, ending } = this;
    const [question] = this.questions;
    if (!call || !open) return;
    if (ending) {
      this.open = undefined;
      return ending(open);
    }
    if (!question) return;
    if (!open.spent) takeAnswers(question, open.round.inputResponses);
    open.spent = true;
    if (question.unanswered.size === 0) {
      this.questions.shift();
      question.resolve(Object.fromEntries(question.answers));
      return this.advance();
    }
    this.open = undefined;
    try {
      const inputRequests = Object.fromEntries(question.unanswered);
      open.resolve({ resultType: 'input_required', inputRequests, requestState: this.park(call) });
    } catch (error) {
      call.cancel();
      open.reject(error);
    }
  }
}

/** What is missing or malformed stays unanswered, and so is asked again. */
function takeAnswers(question: Question, responses: Round['inputResponses'] = {}): void {
  for (const [key, request] of question.unanswered) {
    const response = responses[key];
    if (!isAnswerTo(request, response)) continue;
    question.answers.push([key, response]);
    question.unanswered.delete(key);
  }
}
