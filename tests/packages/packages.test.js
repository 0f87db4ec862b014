// Installs each package of dist/ in a home folder of its own, with no Rust on the PATH, and has it do the main job.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { delimiter, join } = require("node:path");
const { createInterface } = require("node:readline");
const test = require("node:test");

const DIST = join(__dirname, "../../dist");
const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();

function packageWith(ending) {
  return join(DIST, fs.readdirSync(DIST).find((name) => name.endsWith(ending)));
}

function newHome(context) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "hive packages ")));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  const withoutRust = process.env.PATH.split(delimiter).filter((part) => !fs.existsSync(join(part, "cargo")));
  const env = { HOME: folder, PATH: withoutRust.join(delimiter), HIVE_OLLAMA_ENDPOINT: "" };
  const run = (program, ...args) => execFileSync(program, args, { cwd: folder, env, encoding: "utf8" });
  return { folder, env, run, vault: join(folder, "notes") };
}

// Has the server that `entry` starts keep a lesson and find it again.
async function doMainJob(home, { command, args = [], env = {} }) {
  const server = spawn(command, args, { cwd: home.folder, env: { ...home.env, ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const exit = new Promise((resolve) => server.on("exit", resolve));
  const answers = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  let id = 0;
  const ask = async (method, params) => {
    send({ id: ++id, method, params });
    return JSON.parse((await answers.next()).value).result;
  };
  const call = async (name, input) => (await ask("tools/call", { name, arguments: input })).content[0].text;

  await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } });
  send({ method: "notifications/initialized" });
  const lesson = { project: "shop", title: "Webhooks arrive twice", problem: "Orders doubled.", solution: "Keep their ids." };
  const captured = await call("capture_lesson", lesson);
  const found = await call("vault_search", { query: "doubled orders", ranked: true });
  server.stdin.end();

  assert.equal(await exit, 0);
  assert.match(captured, /"committed": true/);
  assert.match(found, /90-lessons\.md/);
  assert.match(home.run("git", "-C", home.vault, "show", "HEAD"), /Keep their ids/);
}

test("the wheel", async (context) => {
  const home = newHome(context);
  home.run(PYTHON, "-m", "venv", "venv");
  home.run("venv/bin/python", "-m", "pip", "install", "--quiet", "--no-index", packageWith(".whl"));
  home.run("venv/bin/hive-vault", "init", home.vault, "--project", "shop");
  await doMainJob(home, { command: "venv/bin/hive-vault" });
  assert.match(home.run(join(DIST, "../demo/run"), "venv/bin/hive-vault"), /`npm run verify` worked/);
  assert.match(home.run("unzip", "-p", packageWith(".whl"), "*/LICENSE-THIRD-PARTY"), /libgit2/);
});

test("the npm package, through npx", async (context) => {
  const home = newHome(context);
  const args = ["--yes", "--offline", `file:${packageWith(".tgz")}`];
  home.run("npx", ...args, "init", home.vault, "--project", "shop");
  await doMainJob(home, { command: "npx", args });
});

test("what setup registers from npx outlasts its cache", async (context) => {
  const home = newHome(context);
  const args = ["--yes", "--offline", `file:${packageWith(".tgz")}`];
  home.run("npx", ...args, "init", home.vault, "--project", "shop");
  home.run("npx", ...args, "setup", "claude");
  fs.rmSync(join(home.folder, ".npm"), { recursive: true });
  await doMainJob(home, JSON.parse(fs.readFileSync(join(home.folder, ".claude.json"))).mcpServers.hive);
});

test("the bundle, unpacked without its execute bit", async (context) => {
  const home = newHome(context);
  home.run("unzip", "-q", packageWith(".mcpb"), "-d", "bundle");
  fs.chmodSync(join(home.folder, "bundle/server/hive-vault"), 0o644);
  fs.mkdirSync(join(home.vault, "10_projects/shop"), { recursive: true });
  home.run("git", "init", "--quiet", home.vault);
  const manifest = fs.readFileSync(join(home.folder, "bundle/manifest.json"), "utf8");
  const filled = manifest.replaceAll("${__dirname}", join(home.folder, "bundle")).replace("${user_config.vault}", home.vault);
  const entry = JSON.parse(filled).server.mcp_config;
  assert.deepEqual(entry.env, { HIVE_VAULT_PATH: home.vault });
  await doMainJob(home, entry);
});

test("the archive", async (context) => {
  const home = newHome(context);
  execFileSync("shasum", ["--algorithm", "256", "--check", "SHA256SUMS"], { cwd: DIST });
  home.run("tar", "-xzf", packageWith(".tar.gz"));
  home.run("./hive-vault", "init", home.vault, "--project", "shop");
  await doMainJob(home, { command: "./hive-vault" });
});
