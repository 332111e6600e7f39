// What the two TypeScript servers share. Each passes in its own SDK's classes.
const { randomUUID } = require("node:crypto");
const { setTimeout: sleep } = require("node:timers/promises");
const { z } = require("zod");

const INFO = { name: "sample", version: "1.0.0" };
const annotations = { readOnlyHint: true, openWorldHint: false };
const description = "Gives a sample.";

const has = (flag) => process.argv.includes(flag);
const text = (words) => ({ type: "text", text: words });
const page = (uri) => ({ contents: [{ uri: uri.href, text: "A sample." }] });

function highLevel(McpServer, ResourceTemplate, completable, schema, options = {}) {
  const capabilities = { logging: {}, ...options.capabilities };
  const server = new McpServer(INFO, has("--tools-only") ? {} : { ...options, capabilities });
  const inputSchema = schema({ sample_word: z.string() });
  server.registerTool("sample_tool", { description, inputSchema, annotations }, ({ sample_word }) => ({
    content: [text(sample_word)],
  }));
  if (has("--tools-only")) return server;

  server.registerTool("slow_tool", { description, annotations }, () => sleep(600, { content: [text("A sample.")] }));
  server.registerResource("sample_page", "sample://page", { description }, page);
  const pages = new ResourceTemplate("sample://pages/{sample_word}", { list: undefined });
  server.registerResource("sample_pages", pages, { description }, page);
  // With two arguments missing, the SDK's error has two lines.
  const argsSchema = schema({ sample_word: completable(z.string(), () => ["sample"]), sample_tone: z.string() });
  server.registerPrompt("sample_prompt", { description, argsSchema }, ({ sample_word }) => {
    if (has("--long-error")) throw new Error("The shelf fell.\n".repeat(11));
    return { messages: [{ role: "user", content: text(sample_word) }] };
  });
  return server;
}

// Its handlers ignore the cursor and give a result for an unknown tool. Neither is the SDK's fault.
function lowLevel(Server, listTools, callTool) {
  const server = new Server(INFO, { capabilities: { tools: {} } });
  const tools = [{ name: "sample_tool", description, inputSchema: { type: "object" }, annotations }];
  server.setRequestHandler(listTools, () => ({ tools }));
  server.setRequestHandler(callTool, ({ params }) => {
    if (params.name === "sample_tool") return { content: [text("A sample.")] };
    return { content: [text("We have no such tool.")], isError: true };
  });
  return server;
}

// The SDK leaves it to the author to find a session's transport.
function withSessions(Transport, build) {
  const sessions = new Map();
  return async (request, response) => {
    const id = request.get("Mcp-Session-Id");
    let transport = sessions.get(id);
    if (!id && request.body?.method === "initialize") {
      transport = new Transport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => sessions.set(made, transport),
        onsessionclosed: (ended) => sessions.delete(ended),
      });
      await build().connect(transport);
    }
    if (transport) await transport.handleRequest(request, response, request.body);
    else response.status(id ? 404 : 400).end();
  };
}

function listen(app) {
  const listener = app.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
}

module.exports = { has, highLevel, listen, lowLevel, withSessions };
