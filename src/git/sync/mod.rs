//! The git operations that a sync is made of. `src/commit/sync.rs` decides when to run them.
//!
//! Start with `remote.rs`, which fetches and pushes. `scratch.rs` integrates our commits with the fetched ones in a
//! throwaway worktree, after `renames.rs` has checked that git would follow no false rename. `export.rs` then writes
//! out the changed files for the vault, and advances the index and the branch.

pub mod export;
pub mod remote;
mod renames;
pub mod scratch;
