use serde_json::json;

use crate::asking::rows;
use crate::support::{Sandbox, assert_has};

const NOTES: &str = "\
//- Home.md
---
tags: [home]
area: flat
---
# Chores

- [ ] Someday #big
- [/] Paint 🔼 ⏳ 2020-01-05 📅\u{fe0f} 2020-02-01
  1. [ ] Buy [due:: 2020-01-10] [priority:: highest] [cost:: 30]
- [x] Pay 📅 2020-01-01 ✅ 2020-01-02
- [-] Dropped 📅 2020-01-01
//- Work.md
About the quarterly audit.

> [!todo]
> - [ ] Report ⏬ 📅 2999-01-01

```
- [ ] Sample
```
";

#[test]
fn tasks_are_chosen_by_their_marks_and_come_by_due_date() {
    let sandbox = Sandbox::without_git(NOTES);
    let mut client = sandbox.serve();
    for (mut arguments, wanted) in [
        (json!({ "tasks": "open" }), "Buy Paint Report Someday"),
        (json!({ "tasks": "overdue" }), "Buy Paint"),
        (json!({ "tasks": "done", "where": "done == 2020-01-02" }), "Pay"),
        (json!({ "tasks": "all", "where": "due < 2020-01-05 && !done" }), "Dropped"),
        (json!({ "tasks": "open", "where": "priority >= 'medium' && area == 'flat'" }), "Buy Paint"),
        (
            json!({ "tasks": "open", "where": "scheduled || cost > 20 || text.contains('day')" }),
            "Buy Paint Someday",
        ),
        (json!({ "tasks": "open", "sort": "priority" }), "Report Someday Paint Buy"),
        (json!({ "tasks": "open", "tag_filter": "home,big" }), "Someday"),
        (json!({ "tasks": "open", "query": "paint" }), "Paint"),
        (json!({ "tasks": "open", "query": "audit" }), "Report"),
        (json!({ "tasks": "open", "path": "!Home", "offset": 0 }), "Report"),
    ] {
        arguments["fields"] = "text.split(' ')[0]".into();
        let reply = client.ok("vault_search", arguments.clone());
        assert_eq!(
            rows(&reply).iter().map(|row| row[4]).collect::<Vec<_>>().join(" "),
            wanted,
            "{arguments}"
        );
        assert!(!reply.contains("No note has"), "{reply}");
    }
    assert_has(
        &client.ok("vault_search", json!({ "tasks": "overdue", "max_results": 1 })),
        &[
            "2 overdue tasks",
            "| Home.md | 9 | Chores | 2020-01-10 | [ ] Buy [due",
            "1 more task; continue with offset=1",
        ],
    );
}

#[test]
fn tasks_follow_the_statuses_and_the_global_filter_of_the_tasks_plugin() {
    let tasks = "- [d] Parcel #task\n- [ ] Rent #task\n- [i] Idea #task\n- [c] Gym #task\n- [ ] Milk\n";
    let sandbox = Sandbox::shop("");
    sandbox.put("10_projects/shop/11-tasks.md", tasks);
    let statuses = [("d", "DONE"), ("i", "NON_TASK"), ("c", "CANCELLED")];
    let statuses = statuses.map(|(symbol, kind)| json!({ "symbol": symbol, "type": kind }));
    let settings = json!({ "globalFilter": "#task", "statusSettings": { "customStatuses": statuses } });
    sandbox.put(".obsidian/plugins/obsidian-tasks-plugin/data.json", settings.to_string());
    let mut client = sandbox.serve();
    let mut marks = |state| {
        let reply = client.ok("vault_search", json!({ "tasks": state, "fields": "mark + line" }));
        rows(&reply).iter().map(|row| row[4]).collect::<Vec<_>>().join(",")
    };
    assert_eq!([marks("open"), marks("done"), marks("all")], ["2", "d1", "d1,2,c4"]);
    sandbox.put(".obsidian/community-plugins.json", "[]");
    assert_eq!(marks("open"), "d1,2,i3,c4,5");

    sandbox.put(".obsidian/community-plugins.json", r#"["obsidian-tasks-plugin"]"#);
    let briefing = client.ok("session_briefing", json!({ "project": "shop" }));
    assert_has(&briefing, &["- [ ] Rent #task\n- [ ] Milk"]);
    assert!(!briefing.contains("Parcel") && !briefing.contains("Idea"), "{briefing}");
}
