// What a workspace adds to each of its requests.
import { platform } from "#platform";
import { PermissionDeniedError } from "../errors.js";
import type { Replies } from "../generated/schemas.js";
import { failure, lostConnection } from "../http/failure.js";
import { isRead, takes, toRequest, type Arguments, type Operation } from "../http/request.js";
import { asBytes, asChunks, asJson, type Consumer, type Transport } from "../http/transport.js";
import { fromWire } from "../http/wire.js";
import type { Bytes, Revision } from "../models.js";
import type { Approver, Middleware, Policy } from "../options.js";
import { withAnswers } from "./approval.js";
import { policyToWire } from "./policy.js";

/** Percent-encoded, a longer message might pass what a proxy allows in a URL. */
const MAX_PROMPT_IN_QUERY_CHARS = 500;

/** These take no policy, since they touch no file and tell nothing of one. */
const ALLOWED_UNDER_POLICY = new Set<Operation>([
  "beginTurn",
  "processes",
  "readProcess",
  "writeProcess",
  "killProcess",
]);
/** The server's policy binds these without being asked. An agent's token may not ask. */
const TOOL_OPERATIONS = new Set<Operation>(["tools", "manifest", "callTool", "mcp"]);

/** A framework's turn. The handles of one turn share this, so that its prompt is recorded once. */
export interface Turn {
  id: string;
  /** Until it has been recorded. */
  prompt?: string;
}

export interface Settings {
  namespace: string;
  actor?: string;
  turn?: string;
  message?: string;
  /** The turn of an adapter's call, which counts unless the application has named one. */
  frameworkTurn?: Turn;
  at?: Revision;
  documents?: boolean;
  dryRun?: true;
  diff?: true;
  ifHead?: number;
  policy?: Policy;
  approver?: Approver | "reviewer";
  middleware?: readonly Middleware[];
  /** What `enable` is when the caller gives none; `undefined` leaves it to the server. */
  enable?: readonly string[];
}

export class Handle {
  constructor(
    readonly transport: Transport,
    readonly settings: Settings,
  ) {}

  with(changes: Partial<Settings>): Handle {
    return new Handle(this.transport, { ...this.settings, ...changes });
  }

  async call<O extends keyof Replies>(operation: O, given?: Arguments): Promise<Replies[O]> {
    return fromWire(await this.json(operation, given));
  }

  /** The answer in the server's spelling. */
  async json(operation: Operation, given: Arguments = {}): Promise<unknown> {
    const { frameworkTurn, turn, ...settings } = this.settings;
    if (frameworkTurn && turn === undefined && !isRead(operation) && takes(operation, "turn")) {
      return new Handle(this.transport, { ...settings, turn: frameworkTurn.id }).#inTurn(
        frameworkTurn,
        operation,
        given,
      );
    }
    return this.#send(operation, given, asJson);
  }

  async bytes(operation: Operation, given: Arguments): Promise<Bytes> {
    return (await this.#send(operation, given, asBytes)) as Bytes;
  }

  /** The body, as soon as the response has begun. */
  open(operation: Operation, given: Arguments): Promise<AsyncIterable<Uint8Array>> {
    return this.#send(operation, { ...given, slow: true }, asChunks);
  }

  async *stream(operation: Operation, given: Arguments): AsyncGenerator<Bytes, void> {
    const chunks = await this.open(operation, given);
    try {
      for await (const chunk of chunks) yield platform.toBytes(chunk) as Bytes;
    } catch (cause) {
      throw lostConnection(cause);
    }
  }

  /** The prompt rides on the turn's first change where it can, which saves a record. */
  async #inTurn(turn: Turn, operation: Operation, given: Arguments): Promise<unknown> {
    const { prompt } = turn;
    const { dryRun, message } = this.settings;
    if (!prompt || dryRun) return this.#send(operation, given, asJson);
    const start = [...prompt].slice(0, MAX_PROMPT_IN_QUERY_CHARS).join("");
    const tellsItsRecord = takes(operation, "dryRun") || operation === "exec";
    const canRide = tellsItsRecord && start === prompt && message === undefined;
    if (!canRide && (await this.#begin(turn))) return this.#send(operation, given, asJson);
    const answer = await this.with({ message: message ?? start }).#send(operation, given, asJson);
    if ((answer as { record?: unknown }).record) turn.prompt = undefined;
    return answer;
  }

  /** Returns false if the token may not begin a turn, as an agent's may not. */
  async #begin(turn: Turn): Promise<boolean> {
    const body = { turn: turn.id, message: turn.prompt };
    try {
      await this.with({ ifHead: undefined }).#send("beginTurn", { body }, asJson);
    } catch (error) {
      if (error instanceof PermissionDeniedError) return false;
      throw error;
    }
    turn.prompt = undefined;
    return true;
  }

  async #send<T>(operation: Operation, given: Arguments, consume: Consumer<T>): Promise<T> {
    const { namespace, approver } = this.settings;
    const own = { ...this.#shared(operation), ...this.#governed(operation) };
    for (const [name, value] of Object.entries(given.query ?? {})) {
      // The handle's setting would replace it, so that a dry run, for one, would make its change.
      if (value !== undefined && name in own) {
        throw failure("invalid_input", `\`${name}\` is no option of a call: set it on the workspace's handle`);
      }
    }
    const query = { ...given.query, ...own };
    const request = toRequest(operation, { ...given, namespace, query });
    const answer = approver === "reviewer" ? undefined : approver;
    return withAnswers(request, answer, (attempt) => this.transport.send(attempt, consume));
  }

  /** What a route cannot honour is refused here, since the call would otherwise go ahead without it. */
  #shared(operation: Operation): object {
    const { at, actor, turn, message, dryRun, diff, ifHead } = this.settings;
    if (at !== undefined && !takes(operation, "at")) {
      if (isRead(operation)) throw failure("unsupported", `the view at ${at} only reads files and forks`);
      throw failure("permission_denied", `the view at ${at} is read-only`);
    }
    if (isRead(operation)) return { at };
    for (const [name, value] of Object.entries({ dryRun, diff, ifHead })) {
      if (value !== undefined && !takes(operation, name)) {
        throw failure("unsupported", `${operation} cannot honour \`${name}\`: call it on a handle without that`);
      }
    }
    // The turn that `beginTurn` starts is in its body.
    const author = { actor, turn: operation === "beginTurn" ? undefined : turn, message };
    return { ...(takes(operation, "actor") && author), at, dryRun, diff, ifHead };
  }

  #governed(operation: Operation): object {
    const { policy, approver } = this.settings;
    if (policy && !takes(operation, "policy") && !ALLOWED_UNDER_POLICY.has(operation)) {
      throw failure("permission_denied", `no policy can govern ${operation}: call it on a handle without one`);
    }
    const isImplied = TOOL_OPERATIONS.has(operation) && Object.keys(policy ?? {}).length === 0;
    // A private server has no reviewer, unless the application says that it will be one.
    const asksCaller = approver === undefined ? this.transport.url === undefined : approver !== "reviewer";
    return {
      policy: policy && takes(operation, "policy") && !isImplied ? policyToWire(policy) : undefined,
      ask: asksCaller && takes(operation, "ask") ? "caller" : undefined,
    };
  }
}
