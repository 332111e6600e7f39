// What the two TypeScript servers share.
const { setTimeout: sleep } = require("node:timers/promises");
const { z } = require("zod");

const INFO = { name: "tasks", version: "1.0.0" };
const POLL_MS = 100;
const annotations = { readOnlyHint: true, openWorldHint: false };
const QUESTION = {
  mode: "form",
  message: "What is your name?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
};

const said = (text) => ({ content: [{ type: "text", text }] });

// `task` has `report(message)`, `ask(params)` and an abort `signal`.
const TOOLS = {
  slow: {
    description: "Waits for a while.",
    shape: { ms: z.number().int().min(0).max(600000).default(300) },
    async work({ ms }, task) {
      await task.report("Waiting.");
      return sleep(ms, said(`Waited ${ms} ms.`), { signal: task.signal });
    },
  },
  must_be_task: { description: "Runs only as a task.", needsTask: true, work: () => sleep(50, said("Done.")) },
  asks: {
    description: "Asks for a name, and greets with it.",
    needsTask: true,
    async work(_, task) {
      const answer = await task.ask(QUESTION);
      return said(`Hello, ${answer.content?.name ?? "stranger"}!`);
    },
  },
  breaks: { description: "Always fails.", needsTask: true, work: () => Promise.reject(new Error("The shelf fell.")) },
  refuses: { description: "Always refuses.", work: async () => ({ ...said("Not today."), isError: true }) },
};

function addPlainTool(server) {
  server.registerTool("plain", { description: "Never runs as a task.", annotations }, () => said("Plain."));
}

module.exports = { INFO, POLL_MS, TOOLS, addPlainTool, annotations, said };
