// A minimal server on the TypeScript SDK 2. README.md in this folder explains its flags.
const { Server, McpServer, ResourceTemplate, completable, createMcpHandler } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");
const { highLevel, lowLevel, has, listen, withSessions } = require("./typescript_common.cjs");

function build() {
  if (has("--low-level")) return lowLevel(Server, "tools/list", "tools/call");
  return highLevel(McpServer, ResourceTemplate, completable, z.object);
}

function serveHttp() {
  const { createMcpExpressApp } = require("@modelcontextprotocol/express");
  const { NodeStreamableHTTPServerTransport, toNodeHandler } = require("@modelcontextprotocol/node");
  const app = createMcpExpressApp();
  if (has("--stateless")) {
    const handle = toNodeHandler(createMcpHandler(build));
    app.all("/mcp", (request, response) => handle(request, response, request.body));
  } else {
    app.all("/mcp", withSessions(NodeStreamableHTTPServerTransport, build));
  }
  listen(app);
}

if (has("--http")) serveHttp();
else serveStdio(build);
