//! The parsers of a note's syntax: YAML, CommonMark and Obsidian's additions.

mod comments_and_math;
pub mod dates;
pub mod embeds;
pub mod frontmatter;
pub mod headings;
pub mod links;
pub mod outline;
pub mod status_words;
pub mod tags;
pub mod yaml;
