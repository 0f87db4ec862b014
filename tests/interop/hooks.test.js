// The real Claude Code with our hooks, registered by setup, by the plugin and by both.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";

import { claude, runSession } from "./drivers.js";
import { program, scratch } from "./scratch-home.js";

const repository = resolve("../..");
const oldLessons = `
### [2024-01-01] Seven tries
**Solution:** The gateway bans us at the eighth attempt.
**Files:** \`retry.py\`

### [2024-01-02] Migrate first
**Problem:** relation "refunds" does not exist (SQLSTATE 42P01)
**Solution:** Run the migrations before seeding.

### [2024-01-03] Invoices round half to even
**Solution:** The tax office wants banker's rounding on invoices.
`;

/** A home folder with the code of the project `shop`, whose first lessons are too old for a briefing. */
function shop() {
  const { home, env, run } = scratch();
  const [notes, code] = [join(home, "vault/10_projects/shop"), join(home, "shop")];
  const newer = Array.from({ length: 100 }, (_, n) => `\n### [2026-01-01] Quota ${n}\n**Solution:** Raise bucket ${n}.\n`);
  writeFileSync(join(notes, "00-context.md"), "# Shop\n\nNever deploy on Friday.\n");
  writeFileSync(join(notes, "90-lessons.md"), `# Lessons\n${oldLessons}${newer.join("")}`);
  mkdirSync(code);
  writeFileSync(join(code, "retry.py"), "TRIES = 7\n");
  run("git", "init", "-q", code);

  const lastWords = "Refunds are half done.";
  const session = (prompt, calls) => runSession(claude, { cwd: code, env, prompt, calls, lastWords });
  return { run, code, session };
}

const setup = (run) => run(program, "setup", "claude");

function plugin(run) {
  run("claude", "plugin", "marketplace", "add", repository);
  run("claude", "plugin", "install", "hive-vault@hive-vault");
}

for (const [name, routes] of Object.entries({ setup: [setup], "the plugin": [plugin], both: [setup, plugin] })) {
  test(`with ${name}, Claude Code is briefed and gets each lesson once, when it matters`, async () => {
    const { run, code, session } = shop();
    for (const route of routes) route(run);
    const turns = await session("Which rounding does the tax office want on invoices?", [
      ["Read", { file_path: join(code, "retry.py") }],
      ["Bash", { command: `echo 'ERROR: relation "refunds" does not exist (SQLSTATE 42P01)'; exit 1` }],
    ]);
    const facts = ["Never deploy on Friday", "banker's rounding", "eighth attempt", "before seeding"];
    const timesShown = turns.map((turn) => facts.map((fact) => turn.split(fact).length - 1));
    assert.deepEqual(timesShown, [[1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]]);

    const [next] = await session("Go on.");
    assert.match(next, /Never deploy on Friday/);
    assert.doesNotMatch(next, /Refunds are half done/, "A scripted run has left last words.");
  });
}

test("the marketplace and its plugin are valid", () => {
  for (const folder of [repository, join(repository, "plugin")]) {
    assert.match(scratch().run("claude", "plugin", "validate", "--strict", folder), /Validation passed/);
  }
});
