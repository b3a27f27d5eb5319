import type { EditOptions } from "./options.js";

/** The fields of an edit, which are the same alone and in a transaction. */
export function editFields(path: string, find: string, replace: string, { ifVersion, ...which }: EditOptions = {}) {
  return { path, ifVersion, edits: [{ ...which, find, replace }] };
}
