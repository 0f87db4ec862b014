//! The vault's repository. Changes go through the `git` program, so that filters, hooks and signing
//! apply; libgit2 only reads, and only where it can open the repository.

mod attribution;
mod code;
mod command;
mod commit;
mod commit_id;
mod commit_lock;
mod history;
mod libgit2;
mod message;
mod repo;
mod status;
mod sync;
mod upkeep;

pub use self::attribution::{Action, Attribution, Author, ChangeIds, NoteChange};
pub use self::code::checkout::{Checkout, CodeChange};
pub use self::code::remote_name::{RemoteName, without_credentials};
pub use self::code::work_tree::WorkTree;
pub use self::commit::left_out::ExclusionReason;
pub use self::commit::{CommitOptions, CommitOutcome, STAGED_BESIDE};
pub use self::commit_id::{CommitId, short};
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
