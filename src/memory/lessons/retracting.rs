//! Marks a lesson as wrong.

use super::titles::{current_lesson, retire};
use crate::clock;
use crate::error::{Error, Result};
use crate::markdown::lessons::parse_lessons;
use crate::notes::content::check_content;
use crate::secrets::without_secrets;
use crate::vault::{Project, Section};
use crate::workspace::Call;
use crate::workspace::change::{Changed, Commit, Rewrite, change};
use crate::workspace::summary::Summary;

/// Retires the lesson called `title`. Its text stays, so that nobody has to learn it again to find it wrong.
pub fn retract(call: &Call, project: &Project, title: &str, reason: &str) -> Result<Changed> {
    check_content([title, reason])?;
    let mut status = format!("retracted on {}", clock::today());
    if !reason.trim().is_empty() {
        status += &format!(": {}", call.screening.text(reason)?);
    }
    change(call, Some(project), Commit::Now, |writer| {
        let path = call.view()?.section(project, Section::Lessons)?;
        writer.rewrite(&path, |old| {
            let old = old.ok_or_else(|| {
                Error::refused(format!("Nothing changed: {} has no lessons.", project.slug), "")
            })?;
            let lessons = parse_lessons(old);
            let lesson = current_lesson(&path, old, &lessons, title)?;
            let summary = Summary::Retracted {
                project: project.slug.clone(),
                path: path.clone(),
                title: without_secrets(lesson.title()),
            };
            Ok(Rewrite { text: retire(&path, old, lesson, &status)?, summary })
        })
    })
}
