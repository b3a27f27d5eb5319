export * from "./errors.js";
export type * from "./models.js";
export type * from "./options.js";
export { open, type OpenOptions, type Store } from "./store.js";
export type { Transaction } from "./transaction.js";
export type { Watch } from "./watch.js";
export type { Workspace } from "./workspace.js";
