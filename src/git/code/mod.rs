//! Reads the repository of the code that the user works on, and never writes to it.
//!
//! Start with `work_tree.rs`, which identifies a repository from its files without running git. `remote_name.rs`
//! normalizes the URLs of its remotes so that they can be compared. `checkout.rs` runs git to find out what has
//! happened to cited files since a commit.

pub mod checkout;
pub mod remote_name;
pub mod work_tree;
