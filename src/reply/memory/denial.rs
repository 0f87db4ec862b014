//! Renders the reason for which the guard denies a call.

use super::recall::{render_entry, shown_by};
use crate::memory::lessons::ShownMemory;
use crate::memory::rules::{Action, Violation};
use crate::memory::sources::OpenMemory;
use crate::reply::layout::labels::{code_list, origins_of};
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::shell::parse_steps;

/// The budget for the text of all rules in one denial.
const MAX_RULE_CHARS: usize = 3000;
const MAX_RULES_SHOWN: usize = 5;

/// Renders the `violations`, each with its rule's text, and says what the model can do next.
pub fn render(violations: &[(Violation, OpenMemory)]) -> Reply {
    let mut patterns: Vec<_> = violations.iter().map(|(violation, _)| violation.pattern.clone()).collect();
    patterns.dedup();
    let rules = if violations.len() == 1 { "a rule" } else { "rules" };
    let origins = origins_of(violations.iter().map(|(violation, _)| &violation.rule));
    let verb = if violations.iter().all(|(_, rule)| rule.origin() == violations[0].1.origin()) {
        "has"
    } else {
        "have"
    };
    let mut reply =
        Reply::from_text(format!("Not run: {origins} {verb} {rules} against {}.", code_list(&patterns)));
    let shown_count = violations.len().min(MAX_RULES_SHOWN);
    for (_, rule) in &violations[..shown_count] {
        let shown = ShownMemory { memory: rule.clone(), code_changes: Vec::new() };
        let entry = render_entry(&shown, MAX_RULE_CHARS / shown_count);
        reply.shown.extend(shown_by(rule, &entry));
        reply.text += &format!("\n\n{entry}");
    }
    if violations.len() > shown_count {
        reply.text += &format!("\n\n[truncated: {}]", counted(violations.len() - shown_count, "more rule"));
    }
    reply.text += if violations.iter().any(|(violation, _)| violation.is_strict()) {
        "\n\nA strict rule stops this call every time, and only the user can lift it."
    } else {
        "\n\nIf this call is an exception, or the user has asked for it, send it again unchanged and it will go through."
    };
    reply
}

/// Tells a person that no rule stops `action`.
pub fn render_none(action: &Action) -> String {
    match action {
        Action::Command { line, dialect, .. } if parse_steps(line, *dialect).is_none() => {
            format!("The line cannot be parsed as {}, so it would go ahead.", dialect.name())
        }
        _ => "No rule stops it here.".to_owned(),
    }
}
