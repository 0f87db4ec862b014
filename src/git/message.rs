//! What our commit messages hold.

/// Marks our commits, so that they can be told from obsidian-git's.
pub(super) const TRAILER: &str = "Committed-by: hive-vault";
