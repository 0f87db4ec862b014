//! Edits that change one part of a note and keep its other bytes.

pub mod escaping;
pub mod insertion;
pub mod masking;
pub mod patch;
pub mod properties;
pub mod references;
pub mod sections;
pub mod tag_renaming;
pub mod template;
