//! Holds the program at one of its fail points while a test acts, so that a race needs no timing.

use std::path::PathBuf;

use super::{Sandbox, eventually};

/// A fail point at which the program waits, the first time that it gets there.
pub struct Gate {
    point: String,
    file: PathBuf,
}

impl Gate {
    pub fn at(sandbox: &Sandbox, point: &str) -> Self {
        Self { point: point.to_owned(), file: sandbox.home.join(format!("gate-{point}")) }
    }

    /// The value of `FAILPOINTS` that arms it.
    pub fn setting(&self) -> String {
        format!("{}=1*return({})", self.point, self.file.display())
    }

    /// Waits for the program to get there, runs `meanwhile`, and lets the program go on.
    #[track_caller]
    pub fn pass_after(&self, meanwhile: impl FnOnce()) {
        eventually(|| self.file.exists());
        meanwhile();
        std::fs::remove_file(&self.file).unwrap();
    }
}

impl Sandbox {
    /// The reply to a `vault_write` that waits at `point` while `meanwhile` runs.
    #[track_caller]
    pub fn write_around(
        &self,
        point: &str,
        arguments: serde_json::Value,
        meanwhile: impl FnOnce(),
    ) -> String {
        let gate = Gate::at(self, point);
        let mut client = self.serve_with(&[("FAILPOINTS", &gate.setting())]);
        let call = client.begin("vault_write", arguments);
        gate.pass_after(meanwhile);
        client.finish(call).unwrap().unwrap()
    }
}
