// Requests to the server.

import { encode } from "./route.js";
import { session, signOut, token, whyRefused } from "./session.js";

/** Gives a successful response, or throws an error with the server's `kind` and `status`. */
export async function request(path, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${token()}`, ...options.headers };
  const sent = fetch(`/v1/${path}?${encode(query)}`, { ...options, headers, cache: "no-store" });
  const response = await sent.catch((cause) => {
    const error = new Error("The server cannot be reached. Check that it is running.", { cause });
    throw Object.assign(error, { isOffline: true });
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && session.grant) signOut(whyRefused());
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? `the server answered with status ${status}`;
  const sentence = message[0].toUpperCase() + message.slice(1);
  throw Object.assign(new Error(sentence), { kind: error?.kind, detail: error?.detail, status });
}

export const get = async (path, query) => (await request(path, query)).json();

/** For `catch`: gives null for these kinds of error, and throws the others again. */
export function unless(...kinds) {
  return (error) => {
    if (kinds.includes(error.kind)) return null;
    throw error;
  };
}

/** The routes of one namespace. */
export function workspace(name) {
  const root = `namespaces/${encodeURIComponent(name)}`;
  const files = {
    name,
    root,
    get: (route, query) => get(`${root}/${route}`, query),
    async post(route, body, query, headers) {
      const options = {
        method: "POST",
        body: JSON.stringify(body),
        headers: { "Content-Type": "application/json", ...headers },
      };
      return (await request(`${root}/${route}`, query, options)).json();
    },
    async bytes(path, at) {
      const encoded = path.split("/").map(encodeURIComponent).join("/");
      return (await request(`${root}/files${encoded}`, { at })).blob();
    },
    /** The step numbered `seq`, if the log has it. `query` may narrow its changes. */
    async step(seq, query) {
      const { records } = await files.get("log", { ...query, before: seq + 1, limit: 1 });
      return records.find((record) => record.seq === seq);
    },
  };
  return files;
}
