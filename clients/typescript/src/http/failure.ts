import * as errors from "../errors.js";

const CLASSES = new Map(Object.values(errors).map((Class) => [new Class("").kind, Class]));

/** The server's form of an error. */
interface WireFailure {
  kind: string;
  message: string;
  paths: string[];
  detail?: unknown;
  hint?: string;
  in_doubt?: boolean;
  question?: unknown;
}

/** A failure that may carry the question which an approver must answer, as the server spells it. */
export type Refusal = errors.CairnError & { question?: unknown };

/** The error of the class that belongs to `kind`. */
export function failure(kind: string, message: string, paths: string[] = [], cause?: unknown): errors.CairnError {
  const Class = CLASSES.get(kind) ?? errors.CairnError;
  return Object.assign(new Class(message, cause === undefined ? { paths } : { paths, cause }), { kind });
}

export function failureOf({
  kind,
  message,
  paths,
  detail,
  hint,
  in_doubt: inDoubt = false,
  question,
}: WireFailure): Refusal {
  return Object.assign(failure(kind, message, [...paths]), { detail, hint, inDoubt }, question ? { question } : {});
}

/** The error in a response's body, which a proxy may have written instead of the server. */
export function failureFrom(body: string, status: number): Refusal {
  try {
    const { error } = JSON.parse(body) as { error: WireFailure };
    if (typeof error.kind === "string") return failureOf(error);
  } catch {
    // Described by its status below.
  }
  const excerpt = JSON.stringify(body.slice(0, 200));
  const unknown = failure("unavailable", `expected an answer from Cairn, got HTTP ${status}: ${excerpt}`);
  // A proxy may give up after it has passed the request on.
  return Object.assign(unknown, { inDoubt: status >= 500 });
}

export function lostConnection(cause: unknown): errors.CairnError {
  const { message, code } = cause as { message?: string; code?: string };
  return failure("unavailable", `the connection to Cairn failed: ${message || code}`, [], cause);
}
