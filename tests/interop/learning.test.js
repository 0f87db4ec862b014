// What cured a failure in one real client's session reaches another client at the same failure, with nothing but setup done.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { claude, codex, gemini, runSession, writeSettings } from "./drivers.js";
import { program, scratch } from "./scratch-home.js";

const script = 'case $1 in verify) echo fine;; *) echo "error: unknown task: $1"; exit 2;; esac\n';

for (const [first, second] of [
  [codex, claude],
  [claude, gemini],
  [gemini, codex],
]) {
  test(`a cure that is learnt in ${first.title} arrives in ${second.title}`, async () => {
    const { home, env, run } = scratch();
    const code = join(home, "shop");
    run("git", "init", "-q", code);
    writeFileSync(join(code, "dev"), script);
    for (const client of [first, second]) {
      writeSettings(client, home);
      run(program, "setup", client.name);
    }
    const session = (client, lines) =>
      runSession(client, { cwd: code, env, prompt: "Check it.", calls: lines.map((line) => client.shell(line)) });

    await session(first, ["sh dev check --all", "sh dev verify --all"]);
    const [atStart, afterFailure] = await session(second, ["sh dev check --all"]);
    assert.ok(!atStart.includes("dev verify"), "The cure came before the failure.");
    assert.ok(afterFailure.includes("dev verify --all"), `No cure was given. The model saw: ${afterFailure.slice(-600)}`);
  });
}
