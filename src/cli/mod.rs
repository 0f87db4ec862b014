//! The command line. Only this module prints.

mod server;

use std::process::ExitCode;

use clap::Parser;

use crate::config::Config;

/// Lasting, shared memory for coding assistants, in your own Markdown vault.
///
/// With no arguments, this is an MCP server on stdin and stdout.
#[derive(Parser)]
#[command(name = "hive-vault", version)]
struct Arguments {}

/// Runs the program and returns its exit code.
pub fn run() -> ExitCode {
    crate::fail_point::arm();
    if std::env::args_os().len() > 1 {
        Arguments::parse();
        return ExitCode::from(2);
    }
    match Config::load().and_then(server::stdio) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("hive-vault: {error}");
            ExitCode::from(2)
        }
    }
}
