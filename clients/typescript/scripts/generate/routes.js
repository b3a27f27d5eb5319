// What the client needs to know of the routes at run time.
import assert from "node:assert/strict";
import { camelCase, hasType, isAny, isMap, nameOf, operations } from "./document.js";

const list = (words) => `[${words.map((word) => JSON.stringify(word)).join(", ")}]`;

/** Only these parameters are kept, since a handle adds them to each route that takes them. */
const FROM_HANDLE = ["at", "actor", "turn", "message", "dry_run", "diff", "if_head", "policy", "ask"];

function route({ operationId, method, path, parameters }) {
  const has = (place, name) => parameters.some((one) => one.in === place && one.name === name);
  const takes = list(FROM_HANDLE.filter((name) => has("query", name)).map(camelCase));
  const keyed = has("header", "Idempotency-Key");
  return `  ${operationId}: { method: "${method}", path: "${path}", keyed: ${keyed}, takes: ${takes} },`;
}

/** The client tells free-form fields by their names alone, so no name may also stand for a model. */
function freeFormFields(schemas) {
  const resolve = (schema) =>
    schema.$ref ? schemas[nameOf(schema.$ref)] : schema.anyOf ? resolve(schema.anyOf[0]) : schema;
  const fields = Object.values(schemas)
    .flatMap((schema) => [schema, ...(schema.oneOf ?? [])])
    .flatMap((schema) => Object.entries(schema.properties ?? {}))
    .map(([name, schema]) => [name, resolve(schema)]);
  const named = (test) => [...new Set(fields.filter(([, schema]) => test(schema)).map(([name]) => name))].sort();
  const isModel = (schema) => Boolean(schema.properties) && !isMap(schema);
  const isList = (schema, test) => hasType(schema, "array") && test(resolve(schema.items));
  const json = named((schema) => isAny(schema) || isList(schema, isAny));
  const maps = named(isMap);
  const clashes = [
    ...named(isModel).filter((name) => json.includes(name) || maps.includes(name)),
    ...named((schema) => isList(schema, isModel)).filter((name) => json.includes(name)),
  ];
  assert.deepEqual(clashes, [], "these fields are free-form in one schema and hold a model in another");
  return { json, maps };
}

export function routes(document) {
  const { json, maps } = freeFormFields(document.components.schemas);
  return `/** By operation: \`keyed\` says that it takes an idempotency key, and \`takes\` names its shared parameters. */
export const ROUTES = {
${operations(document).map(route).join("\n")}
};

/** The fields that hold any JSON. */
export const JSON_FIELDS = ${list(json)};

/** The fields that hold an object whose keys are data, unless they hold a list. */
export const MAP_FIELDS = ${list(maps)};
`;
}
