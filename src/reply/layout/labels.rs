//! Names a memory or a rule in a few words, the same way in every reply.

use std::collections::BTreeSet;

use crate::markdown::lessons::rule::Rule;
use crate::memory::sources::{Memory, MemoryKind, Origin};
use crate::secrets::without_secrets;
use crate::text::lines;

/// Describes the commands and edits that `rule` blocks, as in "stops `git commit` on `main`". `None` if the rule blocks
/// nothing.
pub fn describe_stops(rule: &Rule) -> Option<String> {
    if rule.stops.is_empty() {
        return None;
    }
    let mut text =
        format!("{}stops {}", if rule.is_strict { "strictly " } else { "" }, code_list(&rule.stops));
    if !rule.branches.is_empty() {
        text += &format!(" on {}", code_list(&rule.branches));
    }
    Some(text)
}

/// `values` as a list of code spans, without secrets and shortened.
pub fn code_list(values: &[String]) -> String {
    lines::shorten(&without_secrets(&format!("`{}`", values.join("`, `"))), 400)
}

/// The memory's kind and title, as in `Lesson "Seven tries"`.
pub fn memory_label(memory: &Memory) -> String {
    let kind = match &memory.kind {
        MemoryKind::Lesson(lesson) if lesson.rule.is_some() => "Rule".to_owned(),
        MemoryKind::Lesson(_) | MemoryKind::LessonNote => "Lesson".to_owned(),
        MemoryKind::Decision { remark: Some(remark) } => format!("Decision ({remark})"),
        MemoryKind::Decision { remark: None } => "Decision".to_owned(),
        MemoryKind::Note => "Note".to_owned(),
    };
    format!("{kind} \"{}\"", lines::shorten(&lines::one_line(&without_secrets(&memory.title)), 120))
}

/// Shortens `title`, the title of `memory`, for a list in which only a decision has a label. Secrets are not masked
/// here.
pub fn title_in_list(memory: &Memory, title: &str) -> String {
    let label = match &memory.kind {
        MemoryKind::Decision { remark: Some(remark) } => format!("Decision ({remark}): "),
        MemoryKind::Decision { remark: None } => "Decision: ".to_owned(),
        MemoryKind::Lesson(_) | MemoryKind::LessonNote | MemoryKind::Note => String::new(),
    };
    label + &lines::shorten(&lines::one_line(title), 100)
}

/// The path of the memory's file, with its origin unless that is the vault.
pub fn location(memory: &Memory) -> String {
    match memory.origin() {
        Origin::UserVault => memory.shown_path(),
        origin => format!("{} in {}", memory.shown_path(), origin_name(origin)),
    }
}

/// Where `memories` are kept, as in "the user's vault and the repository".
pub fn origins_of<'a>(memories: impl IntoIterator<Item = &'a Memory>) -> String {
    let origins: BTreeSet<_> = memories.into_iter().map(Memory::origin).collect();
    origins.into_iter().map(origin_name).collect::<Vec<_>>().join(" and ")
}

fn origin_name(origin: Origin) -> &'static str {
    match origin {
        Origin::UserVault => "the user's vault",
        Origin::Repository => "the repository",
        Origin::AutoMemory => "Claude Code's auto memory",
    }
}
