import { failure } from "./failure.js";

/** Fields whose keys are paths or belong to the user or to a tool, and so keep their spelling. */
const VERBATIM = new Set(["metadata", "env", "structured", "tools"]);

/** A command's conflicts are keyed by path. Those of a revert or a merge are a list. */
const isVerbatim = (key: string, field: unknown) => VERBATIM.has(key) || (key === "conflicts" && !Array.isArray(field));

function renameKeys(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, rename));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [
      rename(key),
      isVerbatim(key, field) ? field : renameKeys(field, rename),
    ]),
  );
}

const snakeCase = (key: string) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const camelCase = (key: string) => key.replace(/_([a-z])/g, (_, c: string) => c.toUpperCase());

export function toJson(value: object): string {
  return JSON.stringify(renameKeys(value, snakeCase));
}

export function fromJson<T>(text: string): T {
  try {
    return renameKeys(JSON.parse(text), camelCase) as T;
  } catch (cause) {
    throw failure("unavailable", "the answer is not JSON: is this a Cairn server?", [], cause);
  }
}

export function encode(text: string): string {
  try {
    return encodeURIComponent(text);
  } catch {
    throw failure("invalid_input", `${JSON.stringify(text)} is not valid Unicode`);
  }
}

/** The whole path is one segment, and never one that a proxy would drop or resolve. */
export function fileRoute(path: string): string {
  return `/files/${encode(/^\.{0,2}$/.test(path) ? `/${path}` : path)}`;
}

export function queryString(query: object): string {
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([key, value]) => {
      const text = typeof value === "object" ? JSON.stringify(value) : String(value);
      return `${snakeCase(key)}=${encode(text)}`;
    });
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}
