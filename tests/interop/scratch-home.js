// A throwaway home folder for the program in HIVE_VAULT_PROGRAM and the clients that start it.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";

export const program = resolve(process.env.HIVE_VAULT_PROGRAM);

/** A home folder in which `init` has run, and what it printed. */
export function scratch() {
  const home = mkdtempSync(join(tmpdir(), "hive-interop-"));
  // Not before: a server saves its usage figures as it stops.
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  const env = {
    PATH: [resolve("node_modules/.bin"), dirname(program), process.env.PATH].join(delimiter),
    HOME: home,
    HIVE_OLLAMA_ENDPOINT: "",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const run = (file, ...words) => execFileSync(file, words, { env, cwd: home, encoding: "utf8" });
  const printed = run(program, "init", "vault", "--project", "shop");
  // Codex passes few variables on to a server, which would then look for an Ollama at the default address.
  appendFileSync(join(home, ".config/hive/config.toml"), 'ollama_endpoint = ""\n');
  return { home, env, run, printed };
}
