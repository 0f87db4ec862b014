//! Stores a hand-off, in which a session tells the next one where the work stands.

use crate::error::{Error, Result};
use crate::markdown::handoffs::{self, AddedHandoff, HandoffSignature};
use crate::memory::project::destination::named_or_current;
use crate::memory::project::working_folder::WorkingFolder;
use crate::notes::content::{check_content, new_note};
use crate::vault::Section;
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, Rewrite, change};
use crate::workspace::summary::Summary;

/// Stores `content` as the caller's hand-off in the project called `name`, or else in its working folder's project.
pub fn hand_off(call: &Call, name: Option<&str>, content: &str, commit: CommitMode) -> Result<ChangeResult> {
    check_content([content])?;
    if content.trim().is_empty() {
        return Err(Error::refused(
            "The hand-off is empty.",
            "Say what is done, what is not, and what is next.",
        ));
    }
    let view = call.view()?;
    let working_folder = WorkingFolder::of_caller(call);
    let project = named_or_current(call, name)?;
    // Secrets are masked, since a hand-off often quotes the session's commands and nobody needs it verbatim.
    call.screening.mask_unless_allowed();
    let content = call.screening.screen_text(content)?;
    let branch = working_folder.and_then(|folder| folder.branch());
    change(call, Some(&project), commit, |writer| {
        let path = view.section(&project, Section::Handoff)?;
        let author = call.caller.author.clone();
        let time = jiff::Timestamp::now().as_millisecond();
        let signature = HandoffSignature { time, client: author.client, session: author.session, branch };
        writer.rewrite(&path, |old_text| {
            let old_text = old_text
                .map_or_else(|| new_note(view, &path, "# Hand-offs\n", Some("handoff")), str::to_owned);
            let Some(AddedHandoff { text, replaced_own, dropped }) =
                handoffs::add(&old_text, &signature, &content)
            else {
                return Err(Error::refused(
                    format!("Not saved: {path} ends inside a code fence or a comment."),
                    "Close that first.",
                ));
            };
            Ok(Rewrite { text, summary: Summary::HandedOff { path: path.clone(), replaced_own, dropped } })
        })
    })
}
