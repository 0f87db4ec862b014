// In each real client, a rule that one session saves stops a command in the next, with nothing but setup done.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { claude, codex, copilot, gemini, runSession, writeSettings } from "./drivers.js";
import { program, scratch } from "./scratch-home.js";

const rule = { title: "No stray files", solution: "Put scratch files in tmp/.", stops: ["touch"] };

// Codex drops the full stop at the end of a reason.
const timesShown = (turn) => turn.split("Put scratch files in tmp/").length - 1;

/** A home folder in which `client` is set up, with the code of the project `shop`. */
function shop(client) {
  const { home, env, run } = scratch();
  const code = join(home, "shop");
  run("git", "init", "-q", code);
  writeSettings(client, home);
  run(program, "setup", client.name);
  return {
    lessonsFile: join(home, "vault/10_projects/shop/90-lessons.md"),
    marker: join(code, "marker"),
    // The prompt shares no word with the rule, so only the briefing can bring the rule to the first turn.
    session: (calls) => runSession(client, { cwd: code, env, prompt: "Go on.", calls }),
  };
}

for (const client of [claude, codex, gemini, copilot]) {
  test(`${client.title} saves a rule without asking, and the rule stops a command once`, async () => {
    const { lessonsFile, marker, session } = shop(client);

    // Nobody is there to answer a prompt, so this call succeeds only if setup has permitted it.
    const [, afterSaving] = await session([client.ourTool("capture_lesson", rule)]);
    const lessons = existsSync(lessonsFile) ? readFileSync(lessonsFile, "utf8") : "";
    assert.ok(lessons.includes(rule.solution), `The rule was not saved. The model saw: ${afterSaving?.slice(-600)}`);

    const touch = client.shell("touch marker");
    let ranAtFirstTry;
    async function touchAgain() {
      ranAtFirstTry = existsSync(marker);
      // Where calls have no ids, a repeat within a second passes for the same call, reported twice.
      await sleep(1100);
      return touch;
    }
    const [atStart, afterFirstTry] = await session([touch, touchAgain]);
    assert.ok(timesShown(atStart) > 0, "The briefing did not hold the rule.");
    assert.equal(ranAtFirstTry, false, "The rule did not stop the command.");
    assert.ok(timesShown(afterFirstTry) > timesShown(atStart), "The model was not given the rule as the reason.");
    assert.ok(existsSync(marker), "The command did not run at the second try.");
  });
}
