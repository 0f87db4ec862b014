//! Finds the project and the code that a client works on. `working_folder.rs` finds the repositories around the
//! client's folder, and `resolve.rs` matches them to a project of the vault. `workplace.rs` does both for one action,
//! which may happen in another repository. `destination.rs` chooses the project that a call writes to, which may be
//! a new one. Read `resolve.rs` first.

pub mod destination;
pub mod resolve;
pub mod working_folder;
pub mod workplace;
