// Real clients against the program in HIVE_VAULT_PROGRAM, each in a scratch home folder.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Client as NewestClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as NewestTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldestClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldestTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { program, scratch } from "./scratch-home.js";

const identity = { name: "interop", version: "1" };
const calls = [
  ["vault_write", { project: "shop", section: "tasks", content: "- [ ] Ship it" }, /"committed": true/],
  ["vault_patch", { project: "shop", section: "tasks", find: "Ship", replace: "Launch" }, /^Applied 1 patch/],
  ["capture_lesson", { project: "shop", title: "Clocks drift", solution: "Use NTP." }, /^Lesson captured/],
  ["vault_query", { project: "shop", section: "tasks" }, /Launch it/],
  ["vault_search", { query: "why do clocks drift?" }, /Use NTP/],
  ["vault_list", {}, /shop/],
  ["session_briefing", { project: "shop" }, /Launch it/],
  ["vault_commit", {}, /nothing to commit/],
  ["vault_health", {}, /## server/],
  ["delegate_task", { project: "shop", section: "lessons" }, /Clocks drift/],
];

async function useEverything(client) {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), calls.map(([name]) => name).sort());
  for (const [name, input, wanted] of calls) {
    const reply = await client.callTool({ name, arguments: input });
    assert.ok(!reply.isError, reply.content[0].text);
    assert.match(reply.content[0].text, wanted);
  }
  const tasks = await client.readResource({ uri: "hive://projects/shop/tasks" });
  assert.match(tasks.contents[0].text, /Launch it/);
  const prompt = await client.getPrompt({ name: "retrospective", arguments: { project: "shop" } });
  assert.match(prompt.messages[0].content.text, /shop/);
}

test("Claude Code connects after the line that init prints", () => {
  const { run, printed } = scratch();
  run("sh", "-c", printed.match(/claude mcp add.*/)[0]);
  assert.match(run("claude", "mcp", "list"), /^hive: .* Connected$/m);
});

test("the SDK of revision 2024-11-05 uses every tool", async (context) => {
  const client = new OldestClient(identity, { capabilities: {} });
  context.after(() => client.close());
  await client.connect(new OldestTransport({ command: program, env: scratch().env }));
  await useEverything(client);
});

test("the SDK of revision 2026-07-28 uses every tool", async (context) => {
  const client = new NewestClient(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  context.after(() => client.close());
  await client.connect(new NewestTransport({ command: program, env: scratch().env }));
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  await useEverything(client);
});
