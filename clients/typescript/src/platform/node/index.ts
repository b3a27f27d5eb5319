// Node, and the runtimes that imitate it.
import { resolve } from "node:path";
import { urlToHttpOptions } from "node:url";
import type { Platform } from "../../http/connection.js";
import { privateEndpoint } from "./child.js";
import { NodeConnection } from "./connection.js";

export const platform: Platform = {
  connect(url, token) {
    const { hostname, port } = urlToHttpOptions(url);
    const address = { connect: { hostname, port }, basePath: url.pathname.replace(/\/$/, ""), token };
    return new NodeConnection({
      url: url.origin + address.basePath,
      address: () => Promise.resolve(address),
      close: () => Promise.resolve(),
    });
  },
  async startPrivate(place, options) {
    const endpoint = privateEndpoint(place, options);
    await endpoint.address();
    return new NodeConnection(endpoint);
  },
  defaultToken: () => process.env.CAIRN_TOKEN,
  absolutePath: (path) => resolve(path),
  toBytes: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength),
};
