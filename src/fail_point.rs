//! Named places where a test can stop, stall or fail the process. Other builds compile them to nothing.

use std::io;

/// Arms the points that `FAILPOINTS` names.
pub fn arm() {
    if fail::has_failpoints() {
        std::mem::forget(fail::FailScenario::setup());
    }
}

/// A step after which the process may die, with no clean-up. With `return(FILE)` it is a gate instead: the process makes
/// that file, and goes on once the test has removed it.
pub fn reach(_name: &str) {
    fail::fail_point!(_name, |gate: Option<String>| {
        let Some(gate) = gate else { std::process::exit(137) };
        let _ = std::fs::write(&gate, "");
        while std::path::Path::new(&gate).exists() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    });
}

/// A write that may find the disk full.
pub fn write(_name: &str) -> io::Result<()> {
    fail::fail_point!(_name, |_| Err(io::ErrorKind::StorageFull.into()));
    Ok(())
}
