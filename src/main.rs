//! The `hive-vault` program.

fn main() -> std::process::ExitCode {
    hive_vault::run()
}
