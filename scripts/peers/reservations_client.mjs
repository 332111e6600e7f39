// Books, lists and cancels with the official TypeScript client, and prints the reservation's id.
// Usage: node reservations_client.mjs NODE_MODULES (URL | COMMAND [ARGUMENT...])
// The client itself checks each result against the tool's output schema.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [modules, target, ...args] = process.argv.slice(2);
const require = createRequire(resolve(modules, "..", "peer.js"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const client = new Client({ name: "interop", version: "1" });
await client.connect(
  target.includes("://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);
const call = (name, args = {}) => client.callTool({ name, arguments: args });
const answer = async (name, args) => (await call(name, args)).structuredContent;

const time = { date: "2099-12-15", start_time: "10:00", end_time: "11:00" };
const booking = { room_id: "room-001", ...time, reserved_by: "Ana López", title: "Planificación" };

await client.ping();
assert.equal((await client.listTools()).tools.length, 6);
assert.equal((await answer("list_rooms")).rooms.length, 3);

const booked = await answer("create_reservation", booking);
assert.deepEqual(booked, { reservation_id: booked.reservation_id, ...booking });
assert.equal((await call("create_reservation", booking)).isError, true);
assert.deepEqual((await answer("check_availability", { room_id: "room-001", ...time })).conflicts, [booked]);
assert.equal((await answer("find_available_rooms", time)).rooms.length, 2);
assert.deepEqual((await answer("list_reservations")).reservations, [booked]);

assert.deepEqual(await answer("cancel_reservation", { reservation_id: booked.reservation_id }), booked);
assert.equal((await answer("list_reservations")).total, 0);
await client.close();
console.log(booked.reservation_id);
