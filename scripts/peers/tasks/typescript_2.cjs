// The tasks extension on the TypeScript SDK 2. README.md in this folder lists the tools.
const { McpServer, createMcpHandler } = require("@modelcontextprotocol/server");
const { InMemoryTaskStore, TasksExtension, declaresTasksExtension } = require("@modelcontextprotocol/server/ext/tasks");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");
const { has, listen } = require("../sdks/typescript_common.cjs");
const { INFO, POLL_MS, TOOLS, addPlainTool, annotations } = require("./common.cjs");

const store = new InMemoryTaskStore();
const tasks = new TasksExtension(store, { defaultPollIntervalMs: POLL_MS });

async function start(tool, input, context) {
  const created = await tasks.create(context);
  const handle = store.handle(created.taskId);
  const ask = async (params) => (await handle.requireInput({ name: { method: "elicitation/create", params } })).name;
  tool
    .work(input, { report: handle.status, ask, signal: handle.signal })
    .then(handle.complete, (error) => handle.fail({ code: -32603, message: error.message }));
  return created;
}

function build() {
  const server = new McpServer(INFO, { extensions: [tasks] });
  for (const [name, tool] of Object.entries(TOOLS)) {
    const config = { description: tool.description, inputSchema: z.object(tool.shape ?? {}), annotations };
    server.registerTool(name, config, (input, context) => {
      if (tool.needsTask || declaresTasksExtension(context)) return start(tool, input, context);
      return tool.work(input, { report() {}, signal: context.mcpReq.signal });
    });
  }
  addPlainTool(server);
  return server;
}

function serveHttp() {
  const { createMcpExpressApp } = require("@modelcontextprotocol/express");
  const { toNodeHandler } = require("@modelcontextprotocol/node");
  const handle = toNodeHandler(createMcpHandler(build));
  const app = createMcpExpressApp();
  app.all("/mcp", (request, response) => handle(request, response, request.body));
  listen(app);
}

if (has("--http")) serveHttp();
else serveStdio(build);
