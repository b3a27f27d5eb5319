/** A failed call. It also stands for any kind that this package has no class for. */
export class CairnError extends Error {
  /** The server's name for the failure. */
  readonly kind: string = "unknown";
  /** The paths that it is about. */
  readonly paths: readonly string[];
  /** The facts behind the message, as the server spells them: `{ occurrences: { count: 2, … } }`. */
  readonly detail: Readonly<Record<string, unknown>> | undefined = undefined;
  /** What to do next. The message ends with it. */
  readonly hint: string | undefined = undefined;
  /** Whether the change may have been made all the same. Look at the log before repeating it. */
  readonly inDoubt: boolean = false;

  constructor(message: string, { paths = [], ...options }: { paths?: readonly string[]; cause?: unknown } = {}) {
    super(message, options);
    this.name = new.target.name;
    this.paths = paths;
  }
}

/** No such file, checkpoint, record or tool. */
export class NotFoundError extends CairnError {
  override readonly kind = "not_found";
}

/** The name is taken. */
export class AlreadyExistsError extends CairnError {
  override readonly kind = "already_exists";
}

/** A file stands where a directory is needed. */
export class NotADirectoryError extends CairnError {
  override readonly kind = "not_a_directory";
}

/** A directory stands where a file is needed. */
export class IsADirectoryError extends CairnError {
  override readonly kind = "is_a_directory";
}

/** The directory has entries, and the call was not recursive. */
export class DirectoryNotEmptyError extends CairnError {
  override readonly kind = "directory_not_empty";
}

/** An argument is malformed. */
export class InvalidInputError extends CairnError {
  override readonly kind = "invalid_input";
}

/** The text to replace is not in the file. */
export class NoMatchError extends CairnError {
  override readonly kind = "no_match";
}

/** The text to replace is in the file more than once. */
export class AmbiguousMatchError extends CairnError {
  override readonly kind = "ambiguous_match";
}

/** The file is binary. */
export class NotTextError extends CairnError {
  override readonly kind = "not_text";
}

/** Another change is in the way. */
export class ConflictError extends CairnError {
  override readonly kind = "conflict";
}

/** No step is left to undo or redo. */
export class NothingToUndoError extends CairnError {
  override readonly kind = "nothing_to_undo";
}

/** A limit or quota would be passed. */
export class LimitExceededError extends CairnError {
  override readonly kind = "limit_exceeded";
}

/** The token or a policy forbids the call. */
export class PermissionDeniedError extends CairnError {
  override readonly kind = "permission_denied";
}

/** The server does not offer this. */
export class UnsupportedError extends CairnError {
  override readonly kind = "unsupported";
}

/** The call was stopped before it finished. */
export class CancelledError extends CairnError {
  override readonly kind = "cancelled";
}

/** The server could not read or write its storage. */
export class IoError extends CairnError {
  override readonly kind = "io";
}

/** The server's disk is full. */
export class StorageFullError extends CairnError {
  override readonly kind = "storage_full";
}

/** Stored data failed its check. */
export class DamagedError extends CairnError {
  override readonly kind = "damaged";
}

/** The server or its store cannot be reached. After a change, look at `inDoubt`. */
export class UnavailableError extends CairnError {
  override readonly kind = "unavailable";
}

/** The token is missing, unknown or expired. */
export class UnauthenticatedError extends CairnError {
  override readonly kind = "unauthenticated";
}

/** The server kept refusing for load. */
export class BusyError extends CairnError {
  override readonly kind = "busy";
}

/** The server gave up waiting for the request. */
export class RequestTimeoutError extends CairnError {
  override readonly kind = "timeout";
}
