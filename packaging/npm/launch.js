#!/usr/bin/env node
// Runs the program that this package holds for this system, with the same streams, signals and exit code.
"use strict";

const { spawn } = require("node:child_process");
const { existsSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");

// Windows on ARM runs x86-64 programs.
const system = process.platform === "win32" ? "win32-x64" : `${process.platform}-${process.arch}`;
const program = join(__dirname, "programs", system, process.platform === "win32" ? "hive-vault.exe" : "hive-vault");

function fail(cause) {
  console.error(`${cause} Build it with: cargo install --locked hive-vault`);
  process.exit(1);
}

if (!existsSync(program)) {
  fail(`This package holds no hive-vault for ${system}.`);
}
const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`Cannot run ${program}: ${error.message}.`));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
