//! Edits that change one part of a note and keep all its other bytes.
//!
//! Each edit takes the note's text, locates ranges with the parsers in `parse`, and returns the new text. `sections.rs`
//! adds and replaces text under headings, `patch.rs` finds and replaces, and `properties.rs` edits the frontmatter.
//! `insertion.rs` and `escaping.rs` keep new text from changing the blocks around it. A change to many notes uses `replacing.rs` or one of the
//! two renaming files, which reach into bases through `bases.rs`. Read `sections.rs` first.

pub mod bases;
pub mod escaping;
pub mod insertion;
pub mod masking;
pub mod patch;
pub mod properties;
pub mod property_renaming;
pub mod references;
pub mod replacing;
pub mod sections;
pub mod tag_renaming;
pub mod template;
