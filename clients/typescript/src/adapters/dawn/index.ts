export { cairnExec, cairnFilesystem } from "./backends.js";
export { compose, withExecLogging, withFilesystemLogging, type LogEntry, type LoggingOptions } from "./middleware.js";
export { cairnSandboxProvider, type ProviderOptions } from "./provider.js";
export type * from "./types.js";
