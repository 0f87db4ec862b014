//! What every changing tool does around its edit: the lock, the key, the commit and the last line.

use super::Call;
use crate::commit::CommitStatus;
use crate::error::{Error, Result};
use crate::trackers::Access;
use crate::vault::write::{self, Applied, Change, ChangeSet, Terms, WriteLock};
use crate::vault::{self, Note, NotePath, Project};
use crate::workspace::change::{Account, Changed};
use crate::workspace::session::GitState;

/// A change with its reply.
pub type Told = (Applied, String);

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

impl Call<'_> {
    /// The reply to the earlier call with this call's key, if there was one.
    pub(super) fn repeated_change(&self) -> Result<Option<String>> {
        self.is_repeat()
            .then(|| {
                self.change(true, |_| {
                    Err(Error::refused("The idempotency_key has just expired.", "Send the call again."))
                })
            })
            .transpose()
    }

    /// Runs `make` under the write lock, unless the call's key says that it has
    /// run, and sees the commit through.
    pub(super) fn change(&self, commit: bool, make: impl FnOnce(&Writer) -> Result<Told>) -> Result<String> {
        self.workspace.config.check_writable()?;
        let (config, open) = (&self.workspace.config, &self.view()?.open);
        let mut repeated = false;
        let (applied, reply) = {
            let lock = open.write_lock(config.lock_timeout, self.deadline)?;
            let terms = Terms { commit, key: self.key.clone() };
            match lock.repeat(&terms)? {
                Some(earlier) => {
                    self.deadline.inherit_change();
                    repeated = true;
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
        let changed =
            Changed { account: Account::Earlier(reply), unfollowed: applied.unfollowed, commit: confirmed };
        let text = crate::reply::change::text(&changed);
        Ok(if repeated {
            text
        } else {
            text.replace("\n(Already applied under this idempotency_key; not repeated.)", "")
        })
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

impl Writer<'_> {
    /// Carries out the change set that `work_out` makes. It is asked again if an editor saves meanwhile.
    pub fn apply(
        &self,
        project: Option<&Project>,
        mut work_out: impl FnMut() -> Result<ChangeSet>,
    ) -> Result<Told> {
        let applied = self.lock.apply(&self.terms, || {
            let mut set = work_out()?;
            set.reply += &project.and_then(|project| outside_remark(project, &set)).unwrap_or_default();
            let reply = set.reply.clone();
            Ok((set, reply))
        })?;
        let git = if self.lock.is_git_mid_operation() { GitState::Abortable } else { GitState::Settled };
        self.call.session.own_changes.record(&applied.0.changes, git);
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
    ) -> Result<Told> {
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
}
