// The tasks of 2025-11-25 on the TypeScript SDK 1. README.md in this folder lists the tools.
const { InMemoryTaskMessageQueue, InMemoryTaskStore } = require("@modelcontextprotocol/sdk/experimental/tasks");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { ElicitResultSchema } = require("@modelcontextprotocol/sdk/types.js");
const { has, listen, withSessions } = require("../sdks/typescript_common.cjs");
const { INFO, POLL_MS, TOOLS, addPlainTool, annotations, said } = require("./common.cjs");

async function run(tool, input, taskId, { taskStore, sendRequest }) {
  const report = (message) => taskStore.updateTaskStatus(taskId, "working", message);
  async function ask(params) {
    await taskStore.updateTaskStatus(taskId, "input_required");
    const question = { method: "elicitation/create", params };
    const answer = await sendRequest(question, ElicitResultSchema, { relatedTask: { taskId } });
    await report("Answered.");
    return answer;
  }
  // This SDK stores no JSON-RPC error for a task, so a failure is a result too.
  const result = await tool.work(input, { report, ask }).catch((error) => ({ ...said(error.message), isError: true }));
  if (result.isError) await report(result.content[0].text);
  await taskStore.storeTaskResult(taskId, result.isError ? "failed" : "completed", result);
}

function handlers(tool) {
  return {
    async createTask(input, extra) {
      const task = await extra.taskStore.createTask({ ttl: extra.taskRequestedTtl, pollInterval: POLL_MS });
      const created = { task: { ...task } };
      // The store refuses every change to a task that was cancelled meanwhile.
      run(tool, input, task.taskId, extra).catch(() => {});
      return created;
    },
    getTask: (_, { taskId, taskStore }) => taskStore.getTask(taskId),
    getTaskResult: (_, { taskId, taskStore }) => taskStore.getTaskResult(taskId),
  };
}

function build() {
  const server = new McpServer(INFO, {
    capabilities: { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } },
    taskStore: new InMemoryTaskStore(),
    taskMessageQueue: new InMemoryTaskMessageQueue(),
  });
  for (const [name, tool] of Object.entries(TOOLS)) {
    const execution = { taskSupport: tool.needsTask ? "required" : "optional" };
    const config = { description: tool.description, inputSchema: tool.shape ?? {}, annotations, execution };
    server.experimental.tasks.registerToolTask(name, config, handlers(tool));
  }
  addPlainTool(server);
  return server;
}

function serveHttp() {
  const { createMcpExpressApp } = require("@modelcontextprotocol/sdk/server/express.js");
  const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const app = createMcpExpressApp();
  app.all("/mcp", withSessions(StreamableHTTPServerTransport, build));
  listen(app);
}

if (has("--http")) serveHttp();
else build().connect(new StdioServerTransport());
