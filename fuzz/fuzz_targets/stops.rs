//! No line or pattern makes the matcher panic, and a line that is only quoted matches nothing but the quoting program.
#![no_main]

use hive_vault_fuzz::shell::{CommandPattern, Dialect, parse_steps};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [pattern, line] = hive_vault_fuzz::texts(input);
    for dialect in [Dialect::Bash, Dialect::PowerShell] {
        let steps = parse_steps(line, dialect).unwrap_or_default();
        if let Ok(pattern) = CommandPattern::parse(pattern) {
            for step in &steps {
                assert!(!pattern.matches(step) || !step.program.is_empty());
                step.effective_folder();
            }
        }
        let quoted = parse_steps(&format!("echo '{}'", line.replace('\'', "")), dialect).unwrap_or_default();
        assert!(quoted.iter().all(|step| step.program == "echo"));
    }
});
