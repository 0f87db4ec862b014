use serde_json::json;

use crate::support::{Sandbox, assert_has};

/// Made up.
fn key() -> String {
    ["gh", "p_", "Zr81kQm3Xv0TbN6wLs4Hd9", "Fy2Cj7Pg5UeAo1"].concat()
}

#[test]
fn health_names_the_line_of_a_key_without_printing_it() {
    let sandbox = Sandbox::shop(&format!("//- old.md\n# Old\r\n\r\ntoken: {}\r\n", key()));
    let report = sandbox.serve().ok("vault_health", json!({ "checks": ["secrets"] }));
    assert_has(&report, &["Found 1 issue", "old.md:3: Secret (GitHub token)"]);
    assert!(!report.contains(&key()[4..10]));
}
