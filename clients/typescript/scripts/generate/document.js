// Reading an OpenAPI document.

export const camelCase = (key) => key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());

export const nameOf = (reference) => reference.split("/").at(-1);

export function operations({ paths }) {
  const all = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
  return all.toSorted((a, b) => (a.operationId < b.operationId ? -1 : 1));
}

/** Whether a schema admits any JSON at all. */
export const isAny = (schema) =>
  schema === true ||
  (typeof schema === "object" && Object.keys(schema).every((key) => /^(description|default)$/.test(key)));

export const hasType = (schema, type) => [schema.type].flat().includes(type);

/** Whether a schema is of an object whose keys are data. The keys of settings, such as `quota.files`, count as data. */
export const isMap = (schema) =>
  hasType(schema, "object") &&
  (schema.properties
    ? Object.keys(schema.properties).some((key) => key.includes("."))
    : Boolean(schema.additionalProperties));
