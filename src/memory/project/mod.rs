//! Finds the project and the code that a client works on.

pub mod resolve;
pub mod working_folder;
