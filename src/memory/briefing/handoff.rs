//! Stores where a session leaves the work.

use crate::error::{Error, Result};
use crate::markdown::handoffs::{self, AddedHandoff, HandoffSignature};
use crate::memory::project::resolve::project_at;
use crate::memory::project::working_folder::WorkingFolder;
use crate::notes::content::{check_content, new_note};
use crate::vault::{Freshness, Section};
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::Summary;

/// Stores `content` as the caller's hand-off for the project called `name`, else for the one that it works on.
pub fn hand_off(call: &Call, name: Option<&str>, content: &str, commit: CommitMode) -> Result<ChangeResult> {
    check_content([content])?;
    if content.trim().is_empty() {
        return Err(Error::refused(
            "The hand-off is empty.",
            "Say what is done, what is not, and what is next.",
        ));
    }
    let (view, whereabouts) = (call.view()?, WorkingFolder::of_caller(call));
    let worked_on = || project_at(whereabouts.as_ref()?, view, Freshness::Cached);
    let project = call.project(name)?.or_else(worked_on).ok_or_else(|| {
        Error::refused("A hand-off belongs to a project, and the working folder has none.", "Pass `project`.")
    })?;
    // Nobody asks for a hand-off word for word, and it often quotes the session's commands.
    call.screening.mask_unless_allowed();
    let (content, branch) = (call.screening.text(content)?, whereabouts.and_then(|place| place.branch()));
    change(call, Some(&project), commit, |writer| {
        let (path, author) = (view.section(&project, Section::Handoff)?, call.caller.author.clone());
        let time = jiff::Timestamp::now().as_millisecond();
        let signature = HandoffSignature { time, client: author.client, session: author.session, branch };
        writer.rewrite(&path, |old| {
            let old =
                old.map_or_else(|| new_note(view, &path, "# Hand-offs\n", Some("handoff")), str::to_owned);
            let AddedHandoff { text, replaced_own, dropped } = handoffs::add(&old, &signature, &content)
                .ok_or_else(|| {
                    Error::refused(
                        format!("Not saved: {path} ends inside a code fence or a comment."),
                        "Close that first.",
                    )
                })?;
            Ok(Rewrite { text, summary: Summary::HandedOff { path: path.clone(), replaced_own, dropped } })
        })
    })
}
