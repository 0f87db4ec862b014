//! A session that leaves no hand-off has still said something last, which is better than nothing to go on from.

use crate::error::Result;
use crate::git::RemoteName;
use crate::logging::LogError;
use crate::markdown::handoffs::HandoffSignature;
use crate::markdown::prose::Prose;
use crate::memory::project::resolve::project_at;
use crate::memory::project::working_folder::WorkingFolder;
use crate::vault::{Freshness, Project};
use crate::workspace::Call;
use crate::workspace::last_words::LastWords;

/// Of a longer message so many characters are kept from its start, which says what it is about, and so many from
/// its end, which says what remains.
const FROM_START: usize = 300;
const FROM_END: usize = 600;
const MAX_TAIL_BYTES: usize = 20_000;
/// What a session says so soon after its own hand-off only tells that it has left one.
const GOODBYE_MILLISECONDS: i64 = 120_000;

/// Keeps `message` as the last words in the caller's project, if it has one.
pub fn keep(call: &Call, message: &str) -> Result<()> {
    let Some(place) = WorkingFolder::of_caller(call) else { return Ok(()) };
    let Some(project) = project_at(&place, call.view()?, Freshness::Cached) else { return Ok(()) };
    let words = LastWords {
        time: jiff::Timestamp::now().as_millisecond(),
        session: call.caller.author.session.clone(),
        branch: place.branch(),
        repository: place.repository(),
        text: abridged(call.caller.secrets.outgoing(message).trim()),
    };
    words.store(call, &project)
}

/// The newest in `project` that another session has left since the last `handoff`, those on `branch` first.
pub(super) fn of_last_session(
    call: &Call,
    project: &Project,
    branch: Option<&str>,
    handoff: Option<HandoffSignature>,
) -> Option<LastWords> {
    let is_news = |words: &LastWords| match &handoff {
        Some(handoff) if handoff.session == words.session => {
            words.time > handoff.time.saturating_add(GOODBYE_MILLISECONDS)
        }
        Some(handoff) => words.time > handoff.time,
        None => true,
    };
    // Two unrelated repositories of one name share a project that has no `repo`, but not their sessions.
    let own_repository = WorkingFolder::of_caller(call).and_then(|place| place.repository());
    let register = call.view().ok()?.register(Freshness::Cached);
    let names_its_code = register.iter().any(|own| own.folder == project.folder && !own.repos.is_empty());
    let is_about_this_code = |words: &LastWords| match (&words.repository, &own_repository) {
        (Some(theirs), Some(own)) => {
            names_its_code || RemoteName::of(theirs).is_same_as(&RemoteName::of(own))
        }
        _ => true,
    };
    let stored = LastWords::all(call, project).ok_or_log("a briefing lacks the last words")?;
    let all = stored.into_iter().filter(is_news).filter(is_about_this_code);
    let last = all.max_by_key(|words| (words.branch.as_deref() == branch, words.time))?;
    // They may have been kept under another setting, or by a version that knew fewer kinds of key.
    let text = call.caller.secrets.outgoing(&last.text);
    (last.session != call.caller.author.session).then_some(LastWords { text, ..last })
}

fn abridged(message: &str) -> String {
    if message.chars().count() <= FROM_START + FROM_END {
        return message.to_owned();
    }
    // Only so much of a long message's end is looked at.
    let tail = &message[message.ceil_char_boundary(message.len().saturating_sub(MAX_TAIL_BYTES))..];
    let start = Prose::of(message, FROM_START).start(FROM_START);
    format!("{start} […] {}", Prose::of(tail, MAX_TAIL_BYTES).end(FROM_END)).trim().to_owned()
}
