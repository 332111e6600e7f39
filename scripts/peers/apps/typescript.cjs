// A stdio server on @modelcontextprotocol/ext-apps, which offers every client the same.
// With `--gated`, only a client that declares the extension in its handshake gets the UI, and the app's own tool.
const { McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const PAGE = "ui://tides/chart.html";
const annotations = { readOnlyHint: true, openWorldHint: false };
const answer = (text) => ({ content: [{ type: "text", text }] });
const showTides = ({ port }) => answer(`High water at ${port} is at noon.`);
const tides = { description: "Shows today's tides.", inputSchema: z.object({ port: z.string() }), annotations };

function build({ registerAppResource, registerAppTool, getUiCapability, RESOURCE_MIME_TYPE: mimeType }) {
  const server = new McpServer({ name: "tides", version: "1.0.0" });
  const offerApp = () => {
    registerAppTool(server, "show_tides", { ...tides, _meta: { ui: { resourceUri: PAGE } } }, showTides);
    const ui = { csp: { resourceDomains: ["https://*.example.com"] }, permissions: { geolocation: {} } };
    const text = "<!DOCTYPE html><title>Tides</title><canvas></canvas>";
    registerAppResource(server, "chart", PAGE, {}, () => ({ contents: [{ uri: PAGE, mimeType, text, _meta: { ui } }] }));
  };
  if (!process.argv.includes("--gated")) {
    offerApp();
    return server;
  }

  // The SDK takes no new capability once it is connected, so a tool and a resource are there from the start.
  const plain = server.registerTool("show_tides", tides, showTides);
  server.registerResource("ports", "tides://ports", {}, (uri) => ({ contents: [{ uri: uri.href, text: "Ocós" }] }));
  server.server.oninitialized = () => {
    if (!getUiCapability(server.server.getClientCapabilities())?.mimeTypes?.includes(mimeType)) return;
    plain.remove();
    offerApp();
    const helper = { description: "Gives the latest level.", annotations, _meta: { ui: { visibility: ["app"] } } };
    registerAppTool(server, "poll_level", helper, () => answer("1.5 m"));
  };
  return server;
}

// The package is an ES module, and only `require` looks in NODE_PATH.
import(require.resolve("@modelcontextprotocol/ext-apps/server")).then((apps) => serveStdio(() => build(apps)));
