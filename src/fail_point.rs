//! Named points at which a test can kill, stall or fail the process. Builds without fail points compile them away.

use std::io;

/// Arms the fail points that the `FAILPOINTS` environment variable names.
pub fn arm() {
    if fail::has_failpoints() {
        std::mem::forget(fail::FailScenario::setup());
    }
}

/// Marks a point at which a test may make the process exit without clean-up. Armed with `return(FILE)`, the point is a
/// gate instead: the process creates that file, and waits until the test has removed it.
pub fn reach(_name: &str) {
    fail::fail_point!(_name, |gate: Option<String>| {
        let Some(gate) = gate else { std::process::exit(137) };
        let _ = std::fs::write(&gate, "");
        while std::path::Path::new(&gate).exists() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    });
}

/// Marks a point at which a test may inject a "disk full" error. Returns `Ok` unless the point is armed.
pub fn write(_name: &str) -> io::Result<()> {
    fail::fail_point!(_name, |_| Err(io::ErrorKind::StorageFull.into()));
    Ok(())
}
