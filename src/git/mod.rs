//! The vault's repository. Changes go through the `git` program, so that filters, hooks and signing
//! apply; libgit2 only reads, and only where it can open the repository.

mod activity;
mod additions;
mod attribution;
mod checkout;
mod command;
mod commit;
mod commit_id;
mod commit_lock;
mod discovery;
mod export;
mod folders;
mod history;
mod hooks;
mod identity;
mod index;
mod left_out;
mod libgit2;
mod log;
mod message;
mod plumbing;
mod remote;
mod remote_name;
mod renames;
mod repo;
mod respelling;
mod scratch;
mod staging;
mod status;
mod stored;
mod upkeep;
mod work_tree;

pub use self::activity::Activity;
pub use self::additions::Addition;
pub use self::attribution::{Action, Attribution, Author, ChangeNames, NoteChange};
pub use self::checkout::{Checkout, CodeChange};
pub use self::commit::{Attempt, CommitOptions, STAGED_BESIDE};
pub use self::commit_lock::CommitLock;
pub use self::export::{Difference, Export};
pub use self::folders::{Renamed, blob_id_of};
pub use self::history::{Counted, LastCommit, Revision};
pub use self::log::{ChangedFile, FileFate, LoggedCommit, Selection};
pub use self::remote::Upstream;
pub use self::remote_name::{RemoteName, without_credentials};
pub use self::scratch::{Joined, Scratch};
pub use self::status::{FileStatus, IgnoredPaths};
pub use self::work_tree::WorkTree;

pub use self::message::{Subject, TITLE_SEPARATOR, subject_names_lesson};
pub use self::repo::Repo;

pub use self::commit_id::{CommitId, short};
pub use self::left_out::LeftOut;
