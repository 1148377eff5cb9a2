// Drives `deepwork mcp` with the official client, for tests/mcp.rs: node mcp.js BINARY
// The board holds a finished run, KAN-1, and its item.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"] }));
assert.equal(client.getServerVersion().name, "deepwork");

// Once it has listed them, the client checks each result against its tool's schema.
const { tools } = await client.listTools();
assert.equal(tools.length, 8);
for (const tool of tools) assert(tool.description && tool.inputSchema && tool.outputSchema, tool.name);

async function call(name, input) {
  const result = await client.callTool({ name, arguments: input });
  assert(!result.isError, JSON.stringify(result));
  return result.structuredContent;
}

const { key, revision } = await call("add_ticket", { title: "From MCP", labels: ["ui"] });
await call("edit_ticket", { key, fields: { description: "Deliverable: more", revision } });
await call("move_ticket", { key, status: "done", before: "KAN-1" });
await call("comment_on_ticket", { key: key.toLowerCase(), body: "A remark" });

const ticket = await call("get_ticket", { key });
assert.deepEqual([ticket.status, ticket.labels], ["done", ["ui"]]);
assert.deepEqual(ticket.comments, [{ author: "mcp", body: "A remark" }]);
const listed = await call("list_tickets", { limit: 1 });
assert.deepEqual([listed.total, listed.tickets.map((found) => found.key)], [3, [key]]);
assert.equal((await call("run_status", { key: "KAN-1" })).state, "finished");
assert.equal((await call("run_report", { key: "KAN-1" })).tickets[0].outcome, "verified");

await client.close();
