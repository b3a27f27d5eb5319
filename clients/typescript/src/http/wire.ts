// The client spells names in camelCase, and the server in snake_case.
import { JSON_FIELDS, MAP_FIELDS } from "../generated/routes.js";
import { failure } from "./failure.js";

/** Whether a field's keys are paths or belong to the user or to a tool, and so keep their spelling. */
function isVerbatim(key: string, field: unknown): boolean {
  return JSON_FIELDS.includes(key) || (MAP_FIELDS.includes(key) && !Array.isArray(field));
}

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

export const toWire = (value: object) => renameKeys(value, snakeCase) as object;
export const fromWire = <T>(value: unknown) => renameKeys(value, camelCase) as T;

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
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

export function queryString(query: object): string {
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([key, value]) => {
      const text = typeof value === "object" ? JSON.stringify(value) : String(value);
      return `${snakeCase(key)}=${encode(text)}`;
    });
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}
