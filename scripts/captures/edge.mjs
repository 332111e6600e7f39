// A TLS front that behaves as a CDN's edge does: long headers that vary, every body chunked,
// Brotli where it is accepted, and records of one segment.
// Usage: edge.mjs PORT UPSTREAM_PORT CERTIFICATE KEY
import { randomBytes, randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createSecureServer } from "node:http2";
import { createBrotliCompress, constants } from "node:zlib";

const [port, upstream, certificate, key] = process.argv.slice(2);
const without = (headers, pattern) => Object.fromEntries(Object.entries(headers).filter(([name]) => !pattern.test(name)));

const server = createSecureServer({ cert: readFileSync(certificate), key: readFileSync(key), allowHTTP1: true }, (from, to) => {
  const options = { host: "127.0.0.1", port: upstream, method: from.method, path: from.url, agent: false };
  const onward = request({ ...options, headers: without(from.headers, /^:|^connection$/) }, (reply) => {
    const headers = without(reply.headers, /^(content-length|connection|keep-alive|transfer-encoding)$/);
    headers["x-ray"] = randomBytes(12).toString("hex");
    headers["report-to"] = randomBytes(randomInt(150, 165)).toString("base64");
    const compress = /json/.test(headers["content-type"]) && /br/.test(from.headers["accept-encoding"]);
    to.writeHead(reply.statusCode, compress ? { ...headers, "content-encoding": "br" } : headers);
    if (/event-stream/.test(headers["content-type"])) to.flushHeaders?.();
    const brotli = () => createBrotliCompress({ params: { [constants.BROTLI_PARAM_QUALITY]: 4 } });
    (compress ? reply.pipe(brotli()) : reply).on("error", () => to.destroy()).pipe(to);
  });
  onward.on("error", () => to.destroy());
  to.on("close", () => onward.destroy());
  from.pipe(onward);
});
server.on("secureConnection", (socket) => socket.setMaxSendFragment(1369));
server.listen(port);
