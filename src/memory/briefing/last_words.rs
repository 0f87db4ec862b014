//! Stores a session's last message, so that the next briefing has something to continue from if the session left no
//! hand-off.

use crate::error::Result;
use crate::git::RemoteName;
use crate::logging::LogError;
use crate::markdown::handoffs::HandoffSignature;
use crate::markdown::prose::Prose;
use crate::memory::project::resolve::project_at;
use crate::memory::project::working_folder::WorkingFolder;
use crate::vault::{Freshness, Project};
use crate::workspace::last_words::LastWords;
use crate::workspace::{Call, hook_state};

/// How many characters are kept from the start of a long message, which says what it is about.
const HEAD_CHARS: usize = 300;
/// How many characters are kept from the end of a long message, which says what remains to do.
const TAIL_CHARS: usize = 600;
/// Only this much of a long message's end is parsed.
const MAX_TAIL_BYTES: usize = 20_000;
/// A message this soon after the session's own hand-off only reports that hand-off, and is ignored.
const HANDOFF_GRACE_MILLISECONDS: i64 = 120_000;
/// A shorter message does not replace its session's longer one, but follows it.
const MIN_SUMMARY_CHARS: usize = 60;
const MAX_PLEASANTRY_BYTES: usize = 160;
/// The length of "Great" or "Hello", which may stand beside a courtesy.
const MAX_INTERJECTION_CHARS: usize = 5;
/// Phrases with which an assistant answers thanks, greets or takes its leave.
const COURTESIES: &str = "you're welcome, you are welcome, no problem, my pleasure, anytime, glad, happy to help, happy coding, \
    thanks, thank you, goodbye, good luck, have a g, let me know if you, anything else, can i help, de nada, de rien, gern geschehen, \
    不客气, どういたしまして";

/// Stores `message`, masked and abridged, as the session's last words. Does nothing if the caller has no project, or
/// if the message is a mere pleasantry.
pub fn store(call: &Call, message: &str) -> Result<()> {
    if is_pleasantry(message) {
        return Ok(());
    }
    let Some(working_folder) = WorkingFolder::of_caller(call) else { return Ok(()) };
    let Some(project) = project_at(&working_folder, call.view()?, Freshness::Cached) else { return Ok(()) };
    let mut words = LastWords {
        time: jiff::Timestamp::now().as_millisecond(),
        session: call.caller.author.session.clone(),
        branch: working_folder.branch(),
        repository: working_folder.repository(),
        text: abridge(call.caller.secrets.mask_outgoing(message).trim()),
        postscript: String::new(),
    };
    // A short remark may be a courtesy that no list has, or may outdate the summary before it, so both are kept.
    let is_own = |stored: &LastWords| stored.session == words.session && stored.branch == words.branch;
    if words.text.chars().count() < MIN_SUMMARY_CHARS
        && let Some(summary) = LastWords::load_all(call, &project)?.into_iter().find(is_own)
        && summary.text.chars().count() >= MIN_SUMMARY_CHARS
    {
        words.postscript = std::mem::replace(&mut words.text, summary.text);
    }
    words.store(call, &project)
}

/// Whether `message` is short, and each of its sentences is a courtesy or an interjection.
fn is_pleasantry(message: &str) -> bool {
    if message.len() > MAX_PLEASANTRY_BYTES {
        return false;
    }
    let lower_case = message.to_lowercase().replace('’', "'");
    let is_courtesy = |sentence: &str| COURTESIES.split(", ").any(|courtesy| sentence.contains(courtesy));
    let is_interjection =
        |sentence: &str| sentence.chars().filter(|c| c.is_alphanumeric()).count() <= MAX_INTERJECTION_CHARS;
    let sentences = lower_case.split(['.', '!', '?', ';', '—', '\n', '。', '！', '？']);
    is_courtesy(&lower_case)
        && sentences.into_iter().all(|sentence| is_courtesy(sentence) || is_interjection(sentence))
}

/// The newest last words in `project` that were left after `last_handoff` and concern the caller's repository,
/// preferring those on `branch`. `None` if there are none, or if the chosen ones are the calling session's own.
pub(super) fn of_last_session(
    call: &Call,
    project: &Project,
    branch: Option<&str>,
    last_handoff: Option<&HandoffSignature>,
) -> Option<LastWords> {
    let is_after_handoff = |words: &LastWords| match last_handoff {
        Some(handoff) if hook_state::continues(call, &words.session, &handoff.session) => {
            words.time > handoff.time.saturating_add(HANDOFF_GRACE_MILLISECONDS)
        }
        Some(handoff) => words.time > handoff.time,
        None => true,
    };
    // Unrelated repositories with the same name share a project that has no `repo`, but must not share last words.
    let caller_repository = WorkingFolder::of_caller(call).and_then(|folder| folder.repository());
    let register = call.view().ok()?.registered_projects(Freshness::Cached);
    let project_has_repo =
        register.iter().any(|entry| entry.folder == project.folder && !entry.repos.is_empty());
    let concerns_caller_repository = |words: &LastWords| match (&words.repository, &caller_repository) {
        (Some(theirs), Some(ours)) => {
            project_has_repo || RemoteName::parse(theirs).is_same_as(&RemoteName::parse(ours))
        }
        _ => true,
    };
    let stored = LastWords::load_all(call, project).ok_or_log("a briefing lacks the last words")?;
    let candidates = stored.into_iter().filter(is_after_handoff).filter(concerns_caller_repository);
    let newest = candidates.max_by_key(|words| (words.branch.as_deref() == branch, words.time))?;
    // The text may have been stored under another setting, or by a version that knew fewer kinds of secret.
    let text = call.caller.secrets.mask_outgoing(&newest.text);
    if newest.session == call.caller.author.session {
        return None;
    }
    Some(LastWords { text, postscript: call.caller.secrets.mask_outgoing(&newest.postscript), ..newest })
}

/// `message` if it is short, or else its first and last sentences with `[…]` between them.
fn abridge(message: &str) -> String {
    if message.chars().count() <= HEAD_CHARS + TAIL_CHARS {
        return message.to_owned();
    }
    let head = Prose::parse(message, HEAD_CHARS).leading_excerpt(HEAD_CHARS);
    let tail_start = message.ceil_char_boundary(message.len().saturating_sub(MAX_TAIL_BYTES));
    let tail = Prose::parse(&message[tail_start..], MAX_TAIL_BYTES);
    format!("{head} […] {}", tail.trailing_excerpt(TAIL_CHARS)).trim().to_owned()
}
