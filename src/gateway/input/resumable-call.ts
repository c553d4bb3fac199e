import {
  type ClientCapabilities,
  MissingRequiredClientCapabilityError,
  type Result,
} from '@modelcontextprotocol/server';
import type { InputRequest } from '../../common/call-context';
import { CANCELLED } from '../../common/cancellation';
import type { Call, Listener, StartCall } from '../call';
import {
  type Answers,
  describeMissing,
  type InputRequests,
  isAnswerTo,
  missingCapabilities,
} from './input-requests';

/** One of the requests that carry a call on 2026-07-28: the first, or a retry. */
export interface Round {
  readonly listener: Listener;
  readonly clientCapabilities?: ClientCapabilities;
  readonly inputResponses?: Record<string, unknown>;
  readonly requestState?: string;
}

interface OpenRound {
  readonly round: Round;
  /** Whether its responses have been offered to a question. They are good for one only. */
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

/** A call that runs on between requests. Each ends with its result, or with what it waits for. */
export class ResumableCall {
  private call?: Call<Result>;
  private open?: OpenRound;
  private readonly questions: Question[] = [];
  private ending?: (open: OpenRound) => void;
  private lacking?: MissingRequiredClientCapabilityError;

  /** `park` keeps the call for a retry and returns its `requestState`, or throws. */
  constructor(
    private readonly start: StartCall<Result>,
    private readonly park: (call: ResumableCall) => string,
  ) {}

  serve(round: Round): Call<Result> {
    const result = new Promise<Result>((resolve, reject) => {
      this.open = { round, spent: false, resolve, reject };
    });
    this.call ??= this.begin(round);
    this.advance();
    const cancel = (): void => {
      if (this.open?.round === round) this.cancel();
    };
    return { result, cancel };
  }

  cancel(): void {
    this.call?.cancel();
    for (const question of this.questions.splice(0)) {
      question.reject(new Error(CANCELLED));
    }
  }

  private begin({ clientCapabilities }: Round): Call<Result> {
    const call = this.start({
      clientCapabilities,
      reportProgress: (progress) => this.open?.round.listener.reportProgress(progress),
      log: (message) => this.open?.round.listener.log(message),
      ask: (requests) => this.ask(requests, clientCapabilities),
    });
    // The code may do without what the client lacks. Only where it fails is the lack the answer.
    call.result.then(
      (result) =>
        this.end((open) =>
          result.isError && this.lacking ? open.reject(this.lacking) : open.resolve(result),
        ),
      (error: unknown) => this.end((open) => open.reject(this.lacking ?? error)),
    );
    return call;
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
      this.advance();
    });
  }

  private end(ending: (open: OpenRound) => void): void {
    this.ending = ending;
    this.advance();
  }

  /** Ends the open round, if there is something to tell the client. */
  private advance(): void {
    const { open, ending } = this;
    const [question] = this.questions;
    if (!open) return;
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
      open.resolve({ resultType: 'input_required', inputRequests, requestState: this.park(this) });
    } catch (error) {
      this.cancel();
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
