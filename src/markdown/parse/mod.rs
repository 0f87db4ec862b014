//! Parses a note's syntax: YAML, CommonMark and Obsidian's additions.
//!
//! `frontmatter.rs` finds the properties and parses them with `yaml.rs`. `outline.rs` turns the events of
//! `commonmark.rs` into an `Outline`, which the other files use to find links, tags, headings and embeds outside code and
//! comments. Read `outline.rs` first.

mod comments_and_math;
mod commonmark;
pub mod dates;
pub mod embeds;
pub mod fence;
pub mod frontmatter;
pub mod headings;
pub mod inline_fields;
pub mod links;
pub mod outline;
pub mod status_words;
pub mod tags;
pub mod yaml;
