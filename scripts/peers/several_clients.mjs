// Three official TypeScript clients in one process, which share its pool of connections, call a tool side by side.
// It fails if one gets another's answer. Usage: node several_clients.mjs NODE_MODULES URL TOOL ARGUMENT
import assert from "node:assert";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [modules, url, name, argument] = process.argv.slice(2);
const require = createRequire(resolve(modules, "..", "peer.js"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { SSEClientTransport } = require("@modelcontextprotocol/sdk/client/sse.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function visit(number) {
  const client = new Client({ name: "interop", version: "1" });
  const transport = new (url.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url));
  await client.connect(transport);
  await client.listTools();
  for (const round of [1, 2, 3]) {
    const text = `node ${number} round ${round}`;
    const result = await client.callTool({ name, arguments: { [argument]: text } }, undefined, { onprogress() {} });
    assert(JSON.stringify(result).includes(text), JSON.stringify(result));
  }
  await transport.terminateSession?.();
  await client.close();
}

await Promise.all([1, 2, 3].map(visit));
