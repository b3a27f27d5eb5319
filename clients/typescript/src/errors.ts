/** Any failure. `kind` is the server's name for it, and may be one that has no class here. */
export class CairnError extends Error {
  constructor(
    readonly kind: string,
    message: string,
    /** The paths that the failure is about. */
    readonly paths: readonly string[] = [],
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.name = new.target.name;
  }
}

export class NotFoundError extends CairnError {}
export class AlreadyExistsError extends CairnError {}
export class NotADirectoryError extends CairnError {}
export class IsADirectoryError extends CairnError {}
export class DirectoryNotEmptyError extends CairnError {}
export class InvalidInputError extends CairnError {}
export class NoMatchError extends CairnError {}
export class AmbiguousMatchError extends CairnError {}
export class NotTextError extends CairnError {}
export class ConflictError extends CairnError {}
export class NothingToUndoError extends CairnError {}
export class LimitExceededError extends CairnError {}
export class PermissionDeniedError extends CairnError {}
export class UnauthenticatedError extends CairnError {}
export class UnsupportedError extends CairnError {}
/** The server or its store could not be reached. A change may or may not have been made. */
export class UnavailableError extends CairnError {}
