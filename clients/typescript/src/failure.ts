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
    const { error } = JSON.parse(body) as { error: errors.CairnError };
    if (typeof error.kind === "string") return failure(error.kind, error.message, [...error.paths]);
  } catch {
    // Described by its status below.
  }
  const excerpt = JSON.stringify(body.slice(0, 200));
  return failure("unavailable", `expected an answer from Cairn, got HTTP ${status}: ${excerpt}`);
}
