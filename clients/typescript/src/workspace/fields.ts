// Fields that are the same alone and in a transaction.
import { isBlob } from "../http/content.js";
import type { EditOptions, WriteOptions } from "../options.js";

export function editFields(path: string, find: string, replace: string, options: EditOptions = {}) {
  const { ifVersion, encoding, ...which } = options;
  return { path, ifVersion, encoding, edits: [{ ...which, find, replace }] };
}

export function withMimeType(options: WriteOptions, content: unknown): WriteOptions {
  return isBlob(content) && content.type ? { ...options, mimeType: options.mimeType ?? content.type } : options;
}
