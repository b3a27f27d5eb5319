// Requests to the server.

import { encode } from "./route.js";
import { session, signOut, token } from "./session.js";

/** Gives a successful response, or throws an error with the server's `kind` and `status`. */
export async function request(path, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${token()}`, ...options.headers };
  const response = await fetch(`/v1/${path}?${encode(query)}`, {
    ...options,
    headers,
    cache: "no-store",
  }).catch((cause) => {
    throw new Error("The server cannot be reached. Check that it is running.", { cause });
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && session.grant) signOut();
  const { error } = await response.json().catch(() => ({}));
  const message = error?.message ?? `the server answered with status ${status}`;
  const sentence = message[0].toUpperCase() + message.slice(1);
  throw Object.assign(new Error(sentence), { kind: error?.kind, status });
}

export const get = async (path, query) => (await request(path, query)).json();

/** The routes of one namespace. */
export function workspace(namespace) {
  const root = `namespaces/${encodeURIComponent(namespace)}`;
  return {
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
  };
}
