//! The `hive-vault` program.

/// The static programs replace musl's allocator, whose one lock makes threads wait for each other.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    hive_vault::run()
}
