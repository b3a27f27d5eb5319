import * as errors from "./errors.js";

const CLASSES = new Map<string, typeof errors.CairnError>([
  ["not_found", errors.NotFoundError],
  ["already_exists", errors.AlreadyExistsError],
  ["not_a_directory", errors.NotADirectoryError],
  ["is_a_directory", errors.IsADirectoryError],
  ["directory_not_empty", errors.DirectoryNotEmptyError],
  ["invalid_input", errors.InvalidInputError],
  ["no_match", errors.NoMatchError],
  ["ambiguous_match", errors.AmbiguousMatchError],
  ["not_text", errors.NotTextError],
  ["conflict", errors.ConflictError],
  ["nothing_to_undo", errors.NothingToUndoError],
  ["limit_exceeded", errors.LimitExceededError],
  ["permission_denied", errors.PermissionDeniedError],
  ["unauthenticated", errors.UnauthenticatedError],
  ["unsupported", errors.UnsupportedError],
  ["unavailable", errors.UnavailableError],
]);

/** The error of the class that belongs to `kind`. */
export function failure(kind: string, message: string, paths: string[] = [], cause?: unknown) {
  const Class = CLASSES.get(kind) ?? errors.CairnError;
  return new Class(kind, message, paths, cause === undefined ? undefined : { cause });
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
