//! Renders what the user is told of rules: the line about new ones, the list of rules and lessons, and a shared one.

use serde_json::{Value, json};

use crate::memory::lessons::SharedLesson;
use crate::memory::rules::{LessonList, ListedLesson};
use crate::memory::sources::{Memory, Origin};
use crate::reply::layout::labels::{describe_stops, location};
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::secrets::without_secrets;
use crate::text::lines;
use crate::vault::{Project, folder_of};

/// The most rules that one line names.
const MAX_ANNOUNCED: usize = 3;
const MAX_TITLE_CHARS: usize = 100;

/// One line that tells the user of the `new_rules`. `None` if there are none.
pub fn render_announcement(new_rules: &[Memory]) -> Option<String> {
    let mut named = Vec::new();
    for memory in new_rules.iter().take(MAX_ANNOUNCED) {
        let title = lines::shorten(&without_secrets(&memory.title), MAX_TITLE_CHARS);
        let stops =
            memory.rule().and_then(describe_stops).map_or(String::new(), |stops| format!(" ({stops})"));
        let source = if memory.origin() == Origin::UserVault {
            String::new()
        } else {
            format!(" from {}", location(memory))
        };
        named.push(format!("\"{title}\"{stops}{source}"));
    }
    let subject = match new_rules.len() {
        0 => return None,
        1 => "a new or changed rule".to_owned(),
        count => format!("{count} new or changed rules"),
    };
    let more = if new_rules.len() > named.len() { ", …" } else { "" };
    let line = format!(
        "hive-vault has {subject}: {}{more}. To review or retract: hive-vault lessons",
        named.join(", ")
    );
    // A client prints the line on the user's terminal.
    Some(line.replace(char::is_control, " "))
}

/// Says where a lesson has been shared, and what is left to do.
pub fn render_shared(SharedLesson { title, path, is_new, is_strict }: &SharedLesson) -> String {
    if !is_new {
        return format!("Nothing changed: {path} has '{title}' already.");
    }
    let remark = if *is_strict { " For others the rule is not strict." } else { "" };
    format!("Added '{title}' to {path}. Review and commit that file, and every clone gets it.{remark}")
}

/// Renders `list` for a terminal, with the same data as JSON.
pub fn render_list(list: &LessonList) -> Reply {
    let (rules, others): (Vec<_>, Vec<_>) = list.lessons.iter().partition(|lesson| lesson.rule.is_some());
    let mut text = format!(
        "# {}: {} and {}",
        list.project.as_ref().map_or("No project yet", |project| &project.slug),
        counted(rules.len(), "rule"),
        counted(others.len(), "lesson")
    );
    for (heading, lessons) in [("Rules", rules), ("Lessons", others)] {
        if !lessons.is_empty() {
            text += &format!("\n\n## {heading}");
        }
        for lesson in lessons {
            text += &format!("\n- {}", without_secrets(&lesson.memory.title));
            let remarks = remarks_on(lesson, list.project.as_ref());
            if !remarks.is_empty() {
                text += &format!("\n  {}", remarks.join("; "));
            }
        }
    }
    if list.decision_count > 0 {
        text += &format!(
            "\n\nHooks also know {}, which `hive-vault brief` lists.",
            counted(list.decision_count, "decision")
        );
    }
    text += "\n\n`hive-vault lessons add` records one, and `hive-vault lessons retract TITLE` ends one.";
    let lessons: Vec<_> = list.lessons.iter().map(lesson_json).collect();
    Reply {
        data: Some(json!({ "project": list.project.as_ref().map(Project::label), "lessons": lessons })),
        ..Reply::from_text(text)
    }
}

/// What `lesson` stops, its counts, and its file unless that is directly in the folder of `project`.
fn remarks_on(lesson: &ListedLesson, project: Option<&Project>) -> Vec<String> {
    let mut remarks = Vec::from_iter(lesson.rule.as_ref().and_then(describe_stops));
    if lesson.shown > 0 {
        remarks.push(format!("shown {}", counted(lesson.shown as usize, "time")));
    }
    if lesson.stopped > 0 {
        remarks.push(format!("stopped {}", counted(lesson.stopped as usize, "call")));
    }
    let folder = lesson.memory.note().map(|path| folder_of(path.as_str()));
    if folder.is_none() || folder != project.map(|project| project.folder.as_str()) {
        remarks.push(format!("in {}", location(&lesson.memory)));
    }
    remarks
}

fn lesson_json(ListedLesson { memory, rule, shown, stopped }: &ListedLesson) -> Value {
    let terms = rule.clone().unwrap_or_default();
    let masked = |values: &[String]| values.iter().map(|value| without_secrets(value)).collect::<Vec<_>>();
    json!({
        "title": without_secrets(&memory.title),
        "date": memory.lesson().and_then(|lesson| lesson.date()).map(|date| date.to_string()),
        "rule": rule.is_some(),
        "strict": terms.is_strict,
        "stops": masked(&terms.stops),
        "on_branch": masked(&terms.branches),
        "source": memory.shown_path(),
        "origin": match memory.origin() {
            Origin::UserVault => "vault",
            Origin::Repository => "repository",
            Origin::AutoMemory => "auto_memory",
        },
        "shown": shown,
        "stopped": stopped,
    })
}
