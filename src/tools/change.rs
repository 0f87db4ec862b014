//! What every changing tool does around its edit: the lock, the key, the commit and the last line.

use serde_json::{Map, Value, json};

use super::Call;
use crate::commit::CommitStatus;
use crate::error::{Error, Result};
use crate::git::LeftOut;
use crate::markdown::frontmatter::Frontmatter;
use crate::markdown::properties;
use crate::text::lines;
use crate::trackers::Access;
use crate::vault::write::{self, Applied, Change, ChangeSet, Key, Terms, WriteLock};
use crate::vault::{self, MAX_NOTE_BYTES, Note, NotePath, Project};
use crate::workspace::session::GitState;

/// How many notes a change touches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    OneNote,
    /// No commit may run meanwhile, or it could capture half of the change.
    ManyNotes,
}

/// A call that holds the write lock.
pub struct Writer<'a> {
    call: &'a Call<'a>,
    pub lock: WriteLock<'a>,
    terms: Terms,
}

/// A note's new text, and what to say of it.
pub struct Rewrite {
    pub text: String,
    /// The commit's subject.
    pub message: String,
    pub reply: String,
}

/// The call's idempotency key, bound to everything that decides what it writes.
pub fn key_of(tool: &str, arguments: &Map<String, Value>, from_meta: Option<String>) -> Option<Key> {
    let name = arguments.get("idempotency_key").and_then(Value::as_str).map(str::to_owned).or(from_meta)?;
    let mut request = Value::Object(
        arguments
            .iter()
            .filter(|(name, _)| !["idempotency_key", "commit"].contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
    );
    request.sort_all_objects();
    Some(Key::new(&name, &format!("{tool}{request}")))
}

/// Refuses text that no note can hold.
pub fn check_content<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut size = 0;
    for text in texts {
        size += text.len();
        if size > MAX_NOTE_BYTES {
            return Err(Error::refused(
                "The content is over the limit of 10 MB a call.",
                "Split it into several notes.",
            ));
        }
        if text.contains('\0') {
            return Err(Error::refused(
                "The content holds a NUL character, which would make the note binary.",
                "Remove it.",
            ));
        }
    }
    Ok(())
}

impl Call<'_> {
    /// The reply to the earlier call with this call's key, if there was one.
    pub(super) fn repeated_change(&self) -> Result<Option<String>> {
        self.is_repeat()
            .then(|| {
                self.change(true, Reach::OneNote, |_| {
                    Err(Error::refused("The idempotency_key has just expired.", "Send the call again."))
                })
            })
            .transpose()
    }

    /// Runs `make` under the write lock, unless the call's key says that it has
    /// run, and sees the commit through.
    pub(super) fn change(
        &self,
        commit: bool,
        reach: Reach,
        make: impl FnOnce(&Writer) -> Result<Applied>,
    ) -> Result<String> {
        self.workspace.config.check_writable()?;
        let (config, open) = (&self.workspace.config, &self.view()?.open);
        let journal = open.journal();
        let applied = {
            let _commit_lock = journal
                .repo()
                .filter(|_| reach == Reach::ManyNotes)
                .map(|repo| repo.commit_lock(config.lock_timeout, self.deadline))
                .transpose()?;
            let lock = open.write_lock(config.lock_timeout, self.deadline)?;
            let terms = Terms { commit, key: self.key.clone() };
            match lock.repeat(&terms)? {
                Some(earlier) => {
                    self.deadline.inherit_change();
                    earlier
                }
                None => make(&Writer { call: self, lock, terms })?,
            }
        };
        self.deadline.release_held();
        let confirmed = match (open.committer(self.deadline), &applied.ticket) {
            (Some(committer), Some(ticket)) => committer.await_commit(&applied, ticket)?,
            (None, _) => CommitStatus::NoRepository,
            (Some(_), None) if commit => CommitStatus::OutboxUnwritable,
            (Some(_), None) => CommitStatus::NotWanted,
        };
        Ok(format!("{}\n{}", applied.reply, last_lines(&confirmed)))
    }
}

/// A line that says so if the note that `set` is about lies outside `project`.
fn outside_remark(project: &Project, set: &ChangeSet) -> Option<String> {
    let places = match set.changes.first()? {
        Change::Move { from, to } => vec![to, from],
        change => vec![change.path()],
    };
    let outside = places.into_iter().find(|place| !vault::is_under(place.as_str(), &project.folder))?;
    Some(format!("\n{outside} is outside the project {}.", project.slug))
}

/// What a reply says of the commit. Scripts read its last line.
fn last_lines(status: &CommitStatus) -> String {
    let queued =
        |cause: &str| format!("{}; saved, and queued for a later commit", cause.trim_end_matches('.'));
    let reason = match status {
        CommitStatus::Committed { commit, left_out } => {
            return format!(r#"{}{{"committed": true, "commit": "{commit}"}}"#, not_in_commit(left_out));
        }
        CommitStatus::Lacking(left_out) => left_out.reason().to_owned(),
        CommitStatus::Skipped { reason, only_removal_of: None } => reason.clone(),
        CommitStatus::Skipped { reason, only_removal_of: Some(path) } => {
            format!(
                "{reason}; only the removal of {path} is committed, so other clones will not have the note"
            )
        }
        CommitStatus::Queued(cause) => queued(cause),
        CommitStatus::LeftToObsidianGit => queued("left to obsidian-git"),
        CommitStatus::OutboxUnwritable => queued("the outbox could not be written"),
        CommitStatus::NotWanted => "commit=false; vault_commit commits it".to_owned(),
        CommitStatus::NoRepository => "the vault is not a git repository".to_owned(),
    };
    format!(r#"{{"committed": false, "reason": {}}}"#, json!(reason))
}

fn not_in_commit(notes: &[(String, Option<LeftOut>)]) -> String {
    if notes.is_empty() {
        return String::new();
    }
    let mut names = Vec::new();
    for (path, left_out) in notes {
        names.push(match left_out {
            Some(left_out) => format!("{path} ({})", left_out.reason()),
            None => path.clone(),
        });
    }
    format!("Not in the commit: {}\n", lines::shorten(&names.join(", "), 2000))
}

impl Writer<'_> {
    /// Carries out the change set that `work_out` makes. It is asked again if an editor saves meanwhile.
    pub fn apply(
        &self,
        project: Option<&Project>,
        mut work_out: impl FnMut() -> Result<ChangeSet>,
    ) -> Result<Applied> {
        let applied = self.lock.apply(&self.terms, || {
            let mut set = work_out()?;
            set.reply += &project.and_then(|project| outside_remark(project, &set)).unwrap_or_default();
            Ok(set)
        })?;
        let git = if self.lock.is_git_mid_operation() { GitState::Abortable } else { GitState::Settled };
        self.call.session.own_changes.record(&applied.changes, git);
        Ok(applied)
    }

    /// The note that is about to be changed, or `None` if there is none yet.
    pub fn read(&self, path: &NotePath) -> Result<Option<Note>> {
        path.check_is_note()?;
        self.lock.read_when_saved(path)
    }

    /// Gives the note at `path` the text that `work_out` makes of its text, which
    /// is `None` if there is no note.
    pub fn rewrite(
        &self,
        project: Option<&Project>,
        path: &NotePath,
        mut work_out: impl FnMut(Option<&str>) -> Result<Rewrite>,
    ) -> Result<Applied> {
        let mut texts = (None, String::new());
        let applied = self.apply(project, || {
            let note = self.read(path)?;
            let old = note.as_ref().map(|note| note.editable_text(path)).transpose()?;
            let Rewrite { text, message, reply } = work_out(old)?;
            write::check_frontmatter(old.unwrap_or_default(), &text)?;
            if note.is_none() {
                path.check_new_names()?;
            }
            let change = Change::put(path, note.as_ref(), Note::with_text(note.as_ref(), &text));
            texts = (old.map(str::to_owned), text);
            Ok(ChangeSet { changes: vec![change], message, reply })
        })?;
        match texts {
            (Some(old), new) => self.call.session.reads.wrote(path, &old, &new),
            (None, new) => self.call.session.reads.saw(path, &new, &(0..new.len())),
        }
        self.call.count_use(project, path, Access::Write);
        Ok(applied)
    }

    /// The text of a new note: `content`, under frontmatter if it belongs in a scope or has a type.
    pub fn new_note(&self, path: &NotePath, content: &str, kind: Option<&str>) -> Result<String> {
        let is_wanted = kind.is_some() || self.call.vault()?.scope_of(path.as_str()).is_some();
        if !is_wanted || Frontmatter::is_brought_by(content) {
            return Ok(content.to_owned());
        }
        let [id, kind] = [vault::stem(path.as_str()), kind.unwrap_or("note")].map(properties::scalar);
        let frontmatter = format!(
            "---\nid: {id}\ntype: {kind}\nstatus: active\ncreated: \"{}\"\n---\n\n",
            crate::clock::today()
        );
        Ok(lines::with_ending(&frontmatter, lines::ending_of(content)) + content)
    }
}
