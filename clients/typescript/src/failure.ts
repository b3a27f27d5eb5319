import * as errors from "./errors.js";

const CLASSES = new Map(Object.values(errors).map((Class) => [new Class("").kind, Class]));

/** The error of the class that belongs to `kind`. */
export function failure(kind: string, message: string, paths: string[] = [], cause?: unknown): errors.CairnError {
  const Class = CLASSES.get(kind) ?? errors.CairnError;
  return Object.assign(new Class(message, cause === undefined ? { paths } : { paths, cause }), { kind });
}

/** The error in a response's body, which a proxy may have written instead of the server. */
export function failureFrom(body: string, status: number): errors.CairnError {
  try {
    const { error } = JSON.parse(body) as { error: errors.CairnError & { in_doubt?: boolean } };
    const { kind, message, paths, detail, hint, in_doubt: inDoubt = false } = error;
    if (typeof kind === "string") return Object.assign(failure(kind, message, [...paths]), { detail, hint, inDoubt });
  } catch {
    // Described by its status below.
  }
  const excerpt = JSON.stringify(body.slice(0, 200));
  const unknown = failure("unavailable", `expected an answer from Cairn, got HTTP ${status}: ${excerpt}`);
  // A proxy may give up after it has passed the request on.
  return Object.assign(unknown, { inDoubt: status >= 500 });
}
