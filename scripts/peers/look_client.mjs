// Lists a server's tools and calls `look` with the official TypeScript client. It fails if the client refuses either.
// Usage: node look_client.mjs NODE_MODULES (URL | COMMAND [ARGUMENT...])
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [modules, target, ...args] = process.argv.slice(2);
const require = createRequire(resolve(modules, "..", "peer.js"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const client = new Client({ name: "interop", version: "1" });
// For a fault of the transport, only this handler is told the cause.
client.onerror = (error) => console.error(error.message);
try {
  await client.connect(
    target.includes("://")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args }),
  );
  await client.listTools();
  await client.callTool({ name: "look", arguments: {} });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
await client.close();
