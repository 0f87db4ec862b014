//! Access to git: the vault's repository, and the repository of the user's code.
//!
//! Changes go through the `git` program, so that filters, hooks and signing apply. Reads use libgit2 where it can open
//! the repository, which saves a process. Start with `repo.rs`, which defines [`Repo`], and `command.rs`, which runs
//! git. The subfolders add methods to [`Repo`]: `commit` makes commits under the lock in `commit_lock.rs`, `history`
//! reads them back, and `sync` exchanges them with a remote. `message.rs` and `attribution.rs` define the format of
//! commit messages. `code` reads the repository of the user's code.

mod attribution;
mod code;
mod command;
mod commit;
mod commit_id;
mod commit_lock;
mod history;
mod libgit2;
mod maintenance;
mod message;
mod repo;
mod status;
mod sync;

pub use self::attribution::{Action, Attribution, Author, ChangeIds, NoteChange};
pub use self::code::checkout::{Checkout, CodeChange};
pub use self::code::remote_name::{RemoteName, without_credentials};
pub use self::code::work_tree::{IgnoreCheck, WorkTree};
pub use self::commit::excluded::ExclusionReason;
pub use self::commit::{CommitOptions, CommitOutcome, TEMP_FILE_PREFIX};
pub use self::commit_id::{CommitId, abbreviate_id};
pub use self::commit_lock::CommitLock;
pub use self::history::activity::ActivityCache;
pub use self::history::additions::Addition;
pub use self::history::folders::{CommittedRename, blob_id_of};
pub use self::history::log::{ChangedFile, CommitSelection, FileChangeKind, LoggedCommit};
pub use self::history::revisions::{CommitFilter, LastCommit, Revision};
pub use self::message::{Subject, TITLE_SEPARATOR, subject_names_lesson};
pub use self::repo::Repo;
pub use self::status::{FileStatus, IgnoredPaths};
pub use self::sync::export::{Export, FileDifference};
pub use self::sync::remote::Upstream;
pub use self::sync::scratch::{IntegrationOutcome, ScratchWorktree};
