export * from "./errors.js";
export { open, type OpenOptions, type Store } from "./store.js";
export type { Transaction } from "./transaction.js";
export type * from "./types.js";
export type { Watch } from "./watch.js";
export type { Workspace } from "./workspace.js";
