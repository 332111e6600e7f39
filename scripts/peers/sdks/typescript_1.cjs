// A minimal server on the TypeScript SDK 1. README.md in this folder explains its flags.
const { InMemoryTaskStore } = require("@modelcontextprotocol/sdk/experimental/tasks");
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { McpServer, ResourceTemplate } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { completable } = require("@modelcontextprotocol/sdk/server/completable.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
const { highLevel, lowLevel, has, listen, withSessions } = require("./typescript_common.cjs");

function build() {
  if (has("--low-level")) return lowLevel(Server, ListToolsRequestSchema, CallToolRequestSchema);
  // It has no tool that runs as a task, and so shows what the SDK does if a client asks for one all the same.
  const tasks = { list: {}, cancel: {}, requests: { tools: { call: {} } } };
  const options = { capabilities: { tasks }, taskStore: new InMemoryTaskStore() };
  return highLevel(McpServer, ResourceTemplate, completable, (shape) => shape, options);
}

function serveHttp() {
  const { createMcpExpressApp } = require("@modelcontextprotocol/sdk/server/express.js");
  const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const app = createMcpExpressApp();
  if (has("--stateless")) {
    app.post("/mcp", async (request, response) => {
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await build().connect(transport);
      await transport.handleRequest(request, response, request.body);
    });
    app.all("/mcp", (_, response) => response.status(405).set("Allow", "POST").end());
  } else {
    app.all("/mcp", withSessions(StreamableHTTPServerTransport, build));
  }
  listen(app);
}

if (has("--http")) serveHttp();
else build().connect(new StdioServerTransport());
