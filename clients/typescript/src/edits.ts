import type { EditOptions } from "./options.js";

/** The fields of an edit, which are the same alone and in a transaction. */
export function editFields(path: string, find: string, replace: string, options: EditOptions = {}) {
  const { ifVersion, encoding, ...which } = options;
  return { path, ifVersion, encoding, edits: [{ ...which, find, replace }] };
}
