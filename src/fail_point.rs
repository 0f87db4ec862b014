//! Named places where a test can stop, stall or fail the process. Other builds compile them to nothing.

use std::io;

/// Arms the points that `FAILPOINTS` names.
pub fn arm() {
    if fail::has_failpoints() {
        std::mem::forget(fail::FailScenario::setup());
    }
}

/// A step after which the process may die, with no clean-up.
pub fn reach(_name: &str) {
    fail::fail_point!(_name, |_| std::process::exit(137));
}

/// A write that may find the disk full.
pub fn write(_name: &str) -> io::Result<()> {
    fail::fail_point!(_name, |_| Err(io::ErrorKind::StorageFull.into()));
    Ok(())
}
