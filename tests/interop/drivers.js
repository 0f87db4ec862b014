// How to run each real client without a person, a login or a network.
//
// `start` returns the arguments and the variables for one session with the model at `url`. They permit shell
// commands and no tool of ours, except in Copilot CLI, which has no setting that setup could write.
// `ourTool` and `shell` return a call in the form that the client's model would make it.
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

import * as geminiApi from "./models/gemini-api.js";
import * as messagesApi from "./models/messages-api.js";
import * as responsesApi from "./models/responses-api.js";
import { standInModel } from "./models/stand-in.js";

export const claude = {
  name: "claude",
  title: "Claude Code",
  api: messagesApi,
  settings: {},
  start: (url, prompt) => ({
    words: ["-p", prompt, "--allowedTools", "Read,Bash"],
    variables: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "none" },
  }),
  ourTool: (name, input) => [`mcp__hive__${name}`, input],
  shell: (command) => ["Bash", { command }],
};

const codexScript = (tool, input) => ["exec", `text(await tools.${tool}(${JSON.stringify(input)}));`];

export const codex = {
  name: "codex",
  title: "Codex",
  api: responsesApi,
  settings: {
    // Plugins are off because Codex would fetch their catalogue as it starts.
    ".codex/config.toml": `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
`,
  },
  start: (url, prompt) => ({
    words: [
      "exec",
      // A person trusts new hooks in a dialog. Without that or this flag, Codex skips them in silence.
      "--dangerously-bypass-hook-trust",
      "--sandbox=workspace-write",
      "--config=model_provider=stand-in",
      `--config=model_providers.stand-in={ name = "Stand-in", base_url = "${url}" }`,
      prompt,
    ],
    variables: {},
  }),
  ourTool: (name, input) => codexScript(`mcp__hive__${name}`, input),
  shell: (command) => codexScript("exec_command", { cmd: command }),
};

export const gemini = {
  name: "gemini",
  title: "Gemini CLI",
  api: geminiApi,
  settings: {
    ".gemini/settings.json": JSON.stringify({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
    }),
    // The flag --allowed-tools is deprecated, and would replace any list of permitted tools in the settings.
    ".gemini/policies/shell.toml": `[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 100
`,
  },
  start: (url, prompt) => ({
    // With no model named, the client would first ask one model which other to use.
    words: ["-p", prompt, "--model", "gemini-2.5-pro"],
    variables: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "none", GEMINI_CLI_TRUST_WORKSPACE: "true" },
  }),
  ourTool: (name, input) => [`mcp_hive_${name}`, input],
  shell: (command) => ["run_shell_command", { command }],
};

export const copilot = {
  name: "copilot",
  title: "Copilot CLI",
  api: messagesApi,
  settings: {},
  start: (url, prompt) => ({
    words: ["-p", prompt, "--model", "claude-sonnet-4.6", "--allow-tool", "shell", "--allow-tool", "hive(capture_lesson)"],
    // Offline, it needs no login, sends no telemetry and looks for no update.
    variables: { COPILOT_OFFLINE: "true", COPILOT_PROVIDER_TYPE: "anthropic", COPILOT_PROVIDER_BASE_URL: url },
  }),
  ourTool: (name, input) => [`hive-${name}`, input],
  shell: (command) => ["bash", { command, description: "Run a command" }],
};

/** Writes the files that `client` needs in a new home folder. This comes before setup, which adds to some of them. */
export function writeSettings(client, home) {
  for (const [path, text] of Object.entries(client.settings)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
}

/** Runs one session of `client` in the folder `cwd`, and returns what its model was shown in each turn. */
export async function runSession(client, { cwd, env, prompt, calls = [], lastWords = "Done." }) {
  const model = await standInModel(client.api, calls, lastWords);
  const { words, variables } = client.start(model.url, prompt);
  const running = promisify(execFile)(client.name, words, { cwd, env: { ...env, ...variables }, timeout: 120_000 });
  running.child.stdin.end();
  await running.finally(model.close);
  return model.turns;
}
