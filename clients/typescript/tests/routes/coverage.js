// A proxy that notes which parts of the OpenAPI document its requests have used.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { after } from "node:test";

/** A handle adds these to every route that takes them, so each needs to be seen only once. */
const SHARED = ["at", "policy", "ask", "approved", "refused"];
const SHARED_BY_CHANGES = ["actor", "turn", "message", "dry_run", "diff", "if_head"];

/** A link's signature is made by the server, and used with no client. */
const NOT_FOR_CLIENTS = ["signature"];

function parameterKey({ operationId, method, path }, name) {
  const isOfHandle =
    path.includes("{namespace}") && (SHARED.includes(name) || (method !== "GET" && SHARED_BY_CHANGES.includes(name)));
  return `${isOfHandle ? "any route" : operationId} ?${name}`;
}

/** Yields the name of each field of `schema`: all of them, or with a `value` those that it has. */
function* fields(schemas, schema, owner, value) {
  if (typeof schema !== "object") return;
  const name = schema.$ref?.split("/").at(-1);
  if (name) return yield* fields(schemas, schemas[name], name, value);
  for (const choice of schema.oneOf ?? schema.anyOf ?? []) yield* fields(schemas, choice, owner, value);
  if (schema.items) {
    for (const item of value === undefined ? [undefined] : [value].flat())
      yield* fields(schemas, schema.items, "operation", item);
  }
  const op = schema.properties?.op?.const;
  if (op && value !== undefined && value?.op !== op) return;
  for (const [key, field] of Object.entries(schema.properties ?? {})) {
    if (value !== undefined && value?.[key] === undefined) continue;
    yield `${op ? `${owner} ${op}` : owner} .${key}`;
    yield* fields(schemas, field, owner, value?.[key]);
  }
}

/** `unused()` gives the operations, parameters and fields that no well-formed request has had. */
export async function coverageProxy(url) {
  const { paths, components } = await (await fetch(`${url}/openapi.json`)).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );

  function* parts(operation, parameters, body) {
    yield operation.operationId;
    for (const name of parameters) if (!NOT_FOR_CLIENTS.includes(name)) yield parameterKey(operation, name);
    yield* fields(
      components.schemas,
      operation.requestBody?.content["application/json"]?.schema,
      operation.operationId,
      body,
    );
  }

  const inQuery = ({ parameters }) => parameters.filter((one) => one.in === "query").map(({ name }) => name);
  const unused = new Set(operations.flatMap((operation) => [...parts(operation, inQuery(operation))]));

  function note({ method, headers }, { pathname, searchParams }, body) {
    const matches = (one) =>
      one.method === method && new RegExp(`^${one.path.replace(/\{\w+\}/g, "[^/]+")}$`).test(pathname);
    const json = headers["content-type"] === "application/json" ? JSON.parse(body) : {};
    for (const part of parts(operations.find(matches), searchParams.keys(), json)) unused.delete(part);
  }

  const proxy = createServer(async (incoming, outgoing) => {
    const [target, body] = [new URL(incoming.url, url), await buffer(incoming)];
    const upstream = request(target, { method: incoming.method, headers: incoming.headers }, (answer) => {
      // What the server finds malformed does not count. A refusal by a rule does.
      if (answer.statusCode !== 400) note(incoming, target, body);
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    upstream.on("error", () => outgoing.destroy()).end(body);
    outgoing.on("close", () => upstream.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  after(() => (proxy.close(), proxy.closeAllConnections()));
  return { url: `http://127.0.0.1:${proxy.address().port}`, unused: () => [...unused].sort() };
}
