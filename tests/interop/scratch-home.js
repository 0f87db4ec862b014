// A throwaway home folder for the program in HIVE_VAULT_PROGRAM and the clients that start it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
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
  return { home, env, run, printed: run(program, "init", "vault", "--project", "shop") };
}
