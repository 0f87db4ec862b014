//! The state that a process keeps between calls, and each call's access to the vault.
//!
//! Start with `handle.rs`: its [`Workspace`] owns the settings, the catalog and the caches. Each tool call gets a
//! [`Call`] (`call.rs`), which reads through a [`View`] (`view/`) that hides private notes, and writes through
//! `change.rs`. `session/` remembers what each client has read, and `hook_state.rs` what hooks have done.
//! `housekeeping.rs` runs the background jobs, which use the unfiltered [`OpenVault`].

mod alerts;
mod call;
mod caller;
pub mod change;
mod handle;
pub mod hook_state;
pub mod housekeeping;
pub mod last_words;
mod new_project;
mod note_dates;
mod open_vault;
mod other_servers;
mod recency;
mod runtime;
mod screening;
pub mod session;
pub mod summary;
pub mod tallies;
mod telemetry;
mod view;

pub use self::alerts::{Alert, CommitBlocker};
pub use self::call::Call;
pub use self::caller::Caller;
pub use self::handle::Workspace;
pub use self::new_project::NewProject;
pub use self::open_vault::{Indexing, OpenVault};
pub use self::recency::MaxAge;
pub use self::runtime::RuntimeMetrics;
pub use self::screening::ScreeningReport;
pub use self::session::Session;
pub use self::view::View;
