use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Sandbox, program};

fn file(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_tool_reference_lists_every_argument_and_no_other() {
    let (sandbox, page) = (Sandbox::without_git(""), file("docs/tools.md"));
    for tool in sandbox.serve().request("tools/list", json!({}))["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let section = page
            .split("\n## ")
            .find(|section| section.starts_with(&format!("{name}\n")))
            .unwrap_or_else(|| panic!("{name} is not documented"));
        let first_cells: String = captures(r"(?m)^\| (`[^|]+) \|", section).into_iter().collect();
        let properties = tool["inputSchema"]["properties"].as_object().unwrap();
        assert_eq!(captures(r"`(\w+)`", &first_cells), properties.keys().cloned().collect(), "{name}");
        for choice in properties.values().filter_map(|property| property["enum"].as_array()).flatten() {
            assert!(section.contains(&format!("`{}`", choice.as_str().unwrap())), "{name}: {choice}");
        }
    }
}

#[test]
fn the_settings_reference_lists_every_setting_and_no_other() {
    let listed = Sandbox::without_git("").run(&["config", "--json"], &[]).1;
    let read = captures(r#""variable": "HIVE_(\w+)""#, &listed);
    assert_eq!(captures(r"`HIVE_(\w+)`", &file("docs/settings.md")), read);
}

#[test]
fn every_file_that_carries_the_version_agrees() {
    let json = |path| serde_json::from_str::<Value>(&file(path)).unwrap();
    let (server, version) = (json("server.json"), env!("CARGO_PKG_VERSION"));
    assert_eq!([&server["version"], &server["packages"][0]["version"]], [version; 2]);
    // The manifest holds the last release, and release-please proposes the next minor version after it.
    let released = json(".release-please-manifest.json")["."].as_str().unwrap().to_owned();
    let numbers: Vec<u32> = released.split('.').map(|number| number.parse().unwrap()).collect();
    assert!(version == released || version == format!("{}.{}.0", numbers[0], numbers[1] + 1), "{released}");
    assert_eq!(json("plugin/.claude-plugin/plugin.json")["version"], version);
    assert!(file("CHANGELOG.md").lines().find(|line| line.starts_with("## ")).unwrap().contains(version));
    assert_eq!(
        captures(r#""jsonpath": "([^"]+)""#, &file("release-please-config.json")),
        ["$.packages[0].version", "$.version"].map(String::from).into()
    );
}

#[test]
fn the_plugin_registers_what_setup_does() {
    let sandbox = Sandbox::shop("");
    sandbox.run(&["init"], &[]);
    sandbox.run(&["setup", "claude"], &[]);
    for (own, plugins) in
        [(".claude.json", "plugin/.mcp.json"), (".claude/settings.json", "plugin/hooks/hooks.json")]
    {
        let own =
            sandbox.text(&format!("../home/{own}")).replace(&json!(program()).to_string(), "\"hive-vault\"");
        let mut own: Value =
            serde_json::from_str(&own.replace(&program().replace('\\', "/"), "hive-vault")).unwrap();
        // A plugin cannot give itself permissions.
        own.as_object_mut().unwrap().remove("permissions");
        assert_eq!(own, serde_json::from_str::<Value>(&file(plugins)).unwrap());
    }
}

#[cfg(unix)]
#[test]
fn the_readme_shows_what_the_demo_prints() {
    let sandbox = Sandbox::without_git("");
    let output =
        sandbox.command(format!("{}/demo/run", env!("CARGO_MANIFEST_DIR"))).arg(program()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let dates_and_commits = Regex::new(r"\d{4}-\d\d-\d\d|\b[0-9a-f]{10}\b").unwrap();
    let printed = dates_and_commits.replace_all(str::from_utf8(&output.stdout).unwrap(), "…");
    let shown = captures(r"(?s)```text\n(.*?)```", &dates_and_commits.replace_all(&file("README.md"), "…"));
    assert_eq!(shown, [printed.into_owned()].into());
    assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 0);
}
