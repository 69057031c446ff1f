// A reverse proxy that puts a collector under a path prefix, and can ask for a password or be down.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";

/** @import { AddressInfo } from "node:net" */

/** @param {string} target @param {string} prefix */
export async function startProxy(target, prefix) {
  const server = createServer(async (incoming, reply) => {
    const { url = "", method, headers } = incoming;
    if (url !== prefix && !url.startsWith(`${prefix}/`)) return reply.writeHead(404).end();
    if (proxy.login && headers.authorization !== `Basic ${btoa(proxy.login)}`) {
      proxy.challenges += 1;
      return reply.writeHead(401, { "WWW-Authenticate": 'Basic realm="tools"' }).end();
    }
    if (proxy.failing?.test(url)) return reply.writeHead(502).end("<h1>Bad Gateway</h1>");
    if (proxy.allowsOnlyGet && method !== "GET") return reply.writeHead(405).end();
    const body = await text(incoming);
    const forwarded = request(target + url.slice(prefix.length), { method, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    forwarded.on("error", () => reply.destroy());
    return forwarded.end(
      proxy.misspelt ? body.replace(proxy.misspelt, (word) => word.toUpperCase()) : body,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    url: `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}${prefix}`,
    /** The paths that get a 502. @type {RegExp | undefined} */
    failing: undefined,
    /** The `USER:PASSWORD` that it asks for. */
    login: "",
    /** How often it has asked. */
    challenges: 0,
    /** What to spoil in a batch, so that only some of its queries fail. @type {RegExp | undefined} */
    misspelt: undefined,
    allowsOnlyGet: false,
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}
