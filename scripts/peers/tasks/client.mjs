// Other people's clients, calling the tools of a server in this folder.
// Usage: node client.mjs sdk|ext-tasks URL
//        node client.mjs sdk|ext-tasks COMMAND [ARGUMENT...]
// `sdk` is the extension in the TypeScript SDK 2, and `ext-tasks` is that package, which uses the extension at a URL
// and the tasks of 2025-11-25 with a command.
import { pathToFileURL } from "node:url";

// Node looks for an ES module beside the file that imports it, and not in NODE_PATH.
const packages = `${process.env.NODE_PATH}/@modelcontextprotocol`;
const load = (path) => import(pathToFileURL(`${packages}/${path}`));
const { Client, StreamableHTTPClientTransport } = await load("client/dist/index.mjs");
const { StdioClientTransport } = await load("client/dist/stdio.mjs");

const [kind, target, ...args] = process.argv.slice(2);
const INFO = { name: "task-client", version: "1.0.0" };
const ANSWER = { action: "accept", content: { name: "Ana" } };
const capabilities = { elicitation: { form: {} } };
const CALLS = [["slow", { ms: 350 }], ["must_be_task", {}], ["asks", {}], ["refuses", {}]];
const ENDLESS = ["slow", { ms: 60000 }];

const isUrl = target.startsWith("http://");
const REVISION = "2026-07-28";
const versionNegotiation = { mode: { pin: REVISION } };

async function connect(client) {
  const stdio = () => new StdioClientTransport({ command: target, args, env: process.env });
  await client.connect(isUrl ? new StreamableHTTPClientTransport(new URL(target)) : stdio());
  await client.listTools();
  return client;
}

async function withSdk() {
  const { TasksClientExtension } = await load("client/dist/ext/tasks/index.mjs");
  const tasks = new TasksClientExtension();
  const client = await connect(new Client(INFO, { capabilities, extensions: [tasks], versionNegotiation }));
  const start = async ([name, input]) => (await tasks.callTool({ name, arguments: input })).task.taskId;
  async function onUpdate({ taskId, inputRequests }) {
    for (const key of Object.keys(inputRequests ?? {})) await tasks.update(taskId, { [key]: ANSWER });
  }
  for (const call of CALLS) console.log((await tasks.waitFor(await start(call), { onUpdate })).result.content[0].text);
  await tasks.cancel(await start(ENDLESS));
  await client.close();
}

// For the extension, ext-tasks leaves the sending to its host.
let sent = 0;
async function rawDispatch({ method, params }) {
  const headers = {
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
    "MCP-Protocol-Version": REVISION,
    "Mcp-Method": method,
    "Mcp-Name": params.name ?? params.taskId,
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: `raw-${++sent}`, method, params });
  const { result, error } = await (await fetch(target, { method: "POST", headers, body })).json();
  return error ? { kind: "error", error } : { kind: "result", result };
}

async function withExtTasks() {
  const { createTaskSessionFromClient } = await load("ext-tasks/dist/client/index.js");
  const client = await connect(new Client(INFO, isUrl ? { capabilities, versionNegotiation } : { capabilities }));
  const v2RequestFraming = { protocolVersion: REVISION, clientInfo: INFO, clientCapabilities: capabilities };
  const options = { endpointId: "tasks", onInputRequest: () => ANSWER };
  const session = createTaskSessionFromClient(client, isUrl ? { ...options, rawDispatch, v2RequestFraming } : options);
  const start = ([name, input]) => session.callTool(name, input, isUrl ? {} : { task: { preference: "require" } });
  // In 2025-11-25 it sends no tasks/result for a task that needs input, and our servers keep the question for that.
  for (const call of CALLS.filter(([name]) => isUrl || name !== "asks")) {
    const { outcome } = await (await start(call)).settle();
    console.log(outcome.result?.content[0].text ?? outcome.status);
  }
  await (await start(ENDLESS)).cancel();
  await session.close();
  await client.close();
}

await (kind === "sdk" ? withSdk() : withExtTasks());
