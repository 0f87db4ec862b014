//! Everything that readers need to know about a note, from one parse. The catalog stores it beside the text.
//!
//! [`Document::parse`] runs the parsers in `parse` once, and passes the frontmatter and outline to the files here,
//! which each derive one part: metadata, status, properties, tasks or passages. Read this file first.

pub mod metadata;
pub mod note_status;
pub mod passages;
pub mod property_values;
pub mod task_marks;
pub mod tasks;

use xxhash_rust::xxh3::xxh3_64;

use self::metadata::Metadata;
use self::passages::Passage;
use self::property_values::Property;
use self::tasks::Task;
use super::lessons::{self, Lesson};
use super::parse::links::{self, Link, anchor_key};
use super::parse::outline::{Heading, Outline, Syntax};
use crate::text::fold_name;

/// A parsed note. Its ranges are offsets into the text that it was parsed from.
///
/// A change to its fields, or to a parser, needs a new `VERSION` in `cache.rs`.
#[derive(Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Document {
    /// Where the frontmatter ends; 0 without one.
    pub body_start: usize,
    /// Whether the note has frontmatter that parses.
    pub has_frontmatter: bool,
    /// Every property, in order.
    pub properties: Vec<Property>,
    /// The `key:: value` fields in the body.
    pub fields: Vec<Property>,
    /// The properties and tags in the forms that filters compare.
    pub metadata: Metadata,
    /// The headings that start sections.
    pub headings: Vec<Heading>,
    /// The pieces that search scores and shows.
    pub passages: Vec<Passage>,
    /// The checkbox lines.
    pub tasks: Vec<Task>,
    /// The note's lessons, once [`Self::add_lessons`] has been called.
    pub lessons: Vec<Lesson>,
    /// All links, hidden ones included.
    pub links: Vec<Link>,
    /// The [`anchor_hash`] of each heading and block, sorted.
    pub anchors: Vec<u64>,
}

impl Document {
    /// Parses a note.
    pub fn parse(text: &str) -> Self {
        let syntax = Syntax::parse(text);
        Self {
            passages: passages::split_note(text, &syntax.frontmatter, &syntax.outline),
            links: links::find_all(text, &syntax.frontmatter, &syntax.outline),
            anchors: anchor_hashes(text, &syntax.outline),
            ..Self::without_links_or_passages(text, syntax)
        }
    }

    /// Builds a document from the parsed note `text`, with empty `links`, `passages` and `anchors`. Links and passages
    /// cost the most in a very dense note.
    pub fn without_links_or_passages(text: &str, Syntax { frontmatter, outline }: Syntax) -> Self {
        let tasks = tasks::find_all(text, frontmatter.body_start, &outline);
        let task_starts: Vec<_> = tasks.iter().map(|task| task.range.start).collect();
        Self {
            body_start: frontmatter.body_start,
            has_frontmatter: frontmatter.exists() && frontmatter.problem.is_none(),
            properties: property_values::in_frontmatter(text, &frontmatter),
            fields: property_values::in_body(text, frontmatter.body_start, &outline, &task_starts),
            metadata: Metadata::parse(text, &frontmatter, &outline),
            tasks,
            headings: outline.headings,
            ..Self::default()
        }
    }

    /// Splits the note `text` into lessons, and finds the tags that they share. Only a note of lessons needs that.
    pub fn add_lessons(&mut self, text: &str) {
        let Syntax { frontmatter, outline } = Syntax::parse(text);
        self.lessons = lessons::lessons_in(text, &outline);
        self.metadata.shared_tags = metadata::tags_outside(&self.lessons, text, &frontmatter, &outline);
    }

    /// The values of the property `key`, or none if it is missing. An exact key is preferred, and otherwise case is
    /// ignored.
    pub fn property(&self, key: &str) -> Vec<&str> {
        let exact = self.properties.iter().find(|property| property.key == key);
        let found =
            exact.or_else(|| self.properties.iter().find(|property| property.key.eq_ignore_ascii_case(key)));
        found.map_or(Vec::new(), |property| property.value.texts())
    }

    /// The links that a reader sees, in order.
    pub fn visible_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| !link.is_hidden)
    }
}

/// The hash by which a heading's text, or a block's `^id`, is looked up in [`Document::anchors`].
pub fn anchor_hash(anchor: &str) -> u64 {
    let key = if anchor.starts_with('^') { fold_name(anchor) } else { anchor_key(anchor) };
    xxh3_64(key.as_bytes())
}

/// The sorted, distinct hashes of everything in a note that a link's anchor can name: headings and block ids.
fn anchor_hashes(text: &str, outline: &Outline) -> Vec<u64> {
    let mut hashes = Vec::new();
    let section_titles = outline.headings.iter().flat_map(|heading| [&heading.text, &heading.plain]);
    for heading in section_titles.chain(&outline.nested_headings) {
        hashes.push(xxh3_64(anchor_key(heading).as_bytes()));
    }
    for (id, _) in outline.block_ids(text) {
        hashes.push(anchor_hash(&format!("^{id}")));
    }
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_parse_gives_properties_tasks_lessons_and_links() {
        let text = "---\nRating: 7\ntags: [a]\n---\n- [ ] Read [[Book]]\n- [x] Buy\n\n\
                    ### [2026-01-02] One\n#b\n\n### Two\n**Tags:** `#c`\n";
        let mut document = Document::parse(text);
        document.add_lessons(text);
        assert_eq!(document.property("rating"), ["7"]);
        let tasks: Vec<_> =
            document.tasks.iter().map(|task| (&text[task.range.clone()], task.is_open())).collect();
        assert_eq!(tasks, [("- [ ] Read [[Book]]", true), ("- [x] Buy", false)]);
        let tags: Vec<_> = document.lessons.iter().map(|lesson| Vec::from_iter(&lesson.tags)).collect();
        assert_eq!(tags, [["b"], ["c"]]);
        assert_eq!(document.metadata.shared_tags, ["a"]);
        assert_eq!((document.links[0].target.as_str(), document.links[0].line), ("Book", 5));
    }
}
