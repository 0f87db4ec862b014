//! A bulk edit: one edit that is made wherever it matches, in any number of notes, bases and canvases.

use serde::{Deserialize, Serialize};

use crate::attachments::canvas_references::edit_cards;
use crate::error::{Error, Result};
use crate::markdown::edit::bases::{BasePart, edit_base, edit_base_blocks, may_have_base_block};
use crate::markdown::edit::property_renaming::PropertyRename;
use crate::markdown::edit::tag_renaming::TagRename;
use crate::markdown::edit::{properties, replacing};
use crate::markdown::parse::embeds::base_blocks;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::yaml;
use crate::text::fold_name;
use crate::vault::{MAX_NOTE_BYTES, has_extension};

/// An edit that is made at every match in a text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BulkEdit {
    /// Applies each `(find, replacement)` pair, in order.
    Replace(Vec<(String, String)>),
    /// Renames a tag.
    RenameTag(TagRename),
    /// Renames a property.
    RenameProperty(PropertyRename),
    /// Sets the properties in the YAML `set`, and removes the keys in `remove`.
    EditProperties { set: String, remove: Vec<String> },
}

/// One file after a bulk edit.
#[derive(Default)]
pub struct EditedText {
    /// The file's new text.
    pub text: String,
    /// How many places were changed.
    pub change_count: usize,
    /// How many matches were left because they are in a link's target.
    pub kept_in_links: usize,
    /// Why a part of the file, or all of it, could not be edited.
    pub obstacle: Option<Obstacle>,
}

/// Why a bulk edit leaves a file that it should change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The file is too large, not UTF-8 or not readable.
    Unreadable,
    /// A base or a note's frontmatter does not parse, as when it is a template's code.
    InvalidYaml,
    /// The note has a property with the new name already.
    HasBothNames,
    /// The edit would change the meaning of other properties, as it can with YAML anchors.
    EntangledProperties,
    /// A base or a canvas keeps the text to replace outside its values and cards, where a change could break it.
    OutsideValues,
}

impl BulkEdit {
    /// Applies the edit to `text`. The extension of `path` decides whether that is a base, a canvas or a note.
    pub fn apply(&self, path: &str, text: &str) -> Result<EditedText> {
        let is_base = has_extension(path, "base");
        if !is_base && !has_extension(path, "canvas") {
            return self.apply_to_note(text);
        }
        if let Self::Replace(pairs) = self
            && pairs.iter().all(|(find, _)| replacing::is_key(find))
        {
            return replace_each(text, pairs);
        }
        let mut file = if is_base { self.apply_to_base(text) } else { self.apply_to_canvas(text)? };
        if self.leaves_match_in(&file.text) {
            file.obstacle = Some(Obstacle::OutsideValues);
        }
        Ok(file)
    }

    /// Whether the edit is a replacement that still has a match in the `edited` text, other than in its own output.
    fn leaves_match_in(&self, edited: &str) -> bool {
        let Self::Replace(pairs) = self else { return false };
        pairs.iter().any(|(find, replacement)| edited.contains(find) && !replacement.contains(find))
    }

    /// Applies the edit to the YAML `source` of a base.
    fn apply_to_base(&self, source: &str) -> EditedText {
        if let Self::RenameProperty(rename) = self
            && yaml::parse(source).is_err()
            && has_word(source, &rename.old)
        {
            return unedited(source, Obstacle::InvalidYaml);
        }
        let (text, change_count) = edit_base(source, &mut |part, scalar| self.apply_in_base(part, scalar));
        EditedText { text, change_count, ..EditedText::default() }
    }

    /// Applies the edit to the text of each card in the canvas `json`.
    fn apply_to_canvas(&self, json: &str) -> Result<EditedText> {
        let mut canvas = EditedText::default();
        let mut first_error = None;
        canvas.text = edit_cards(json, |field, value| {
            // A card's `subpath` names a heading, which a replacement may have changed.
            let is_edited = field == "text" || (field == "subpath" && matches!(self, Self::Replace(_)));
            if !is_edited {
                return None;
            }
            let card = self.apply_to_note(value).map_err(|error| first_error.get_or_insert(error)).ok()?;
            canvas.change_count += card.change_count;
            canvas.kept_in_links += card.kept_in_links;
            Some(card.text)
        });
        first_error.map_or(Ok(canvas), Err)
    }

    /// Applies the edit to the note `text`, and to its `base` code blocks.
    fn apply_to_note(&self, text: &str) -> Result<EditedText> {
        let mut note = match self {
            Self::Replace(pairs) => replace_each(text, pairs)?,
            Self::RenameTag(rename) => renamed(rename.apply(text), &rename.old),
            Self::RenameProperty(rename) => match rename.apply(text) {
                Some(edited) => renamed(edited, &rename.old),
                None => return Ok(unedited(text, Obstacle::HasBothNames)),
            },
            Self::EditProperties { set, remove } => return Ok(edit_properties(text, set, remove)),
        };
        let (text, count) =
            edit_base_blocks(&note.text, &mut |part, scalar| self.apply_in_base(part, scalar));
        note.text = text;
        note.change_count += count;
        if may_have_base_block(&note.text) {
            let outline = Outline::parse_note(&note.text);
            if base_blocks(&note.text, &outline).any(|(_, yaml)| self.leaves_match_in(&note.text[yaml])) {
                note.obstacle = Some(Obstacle::OutsideValues);
            }
        }
        Ok(note)
    }

    /// Applies the edit to `scalar`, which is this `part` of a base.
    fn apply_in_base(&self, part: BasePart, scalar: &str) -> String {
        let mut edited = scalar.to_owned();
        match (self, part) {
            (Self::RenameProperty(rename), _) => edited = rename.apply_in_base(part, scalar),
            (Self::RenameTag(rename), BasePart::Expression) => edited = rename.apply_in_expression(scalar),
            (Self::Replace(pairs), BasePart::Expression) => {
                for (find, replacement) in pairs {
                    edited = replacing::replace_in_expression(&edited, find, replacement);
                }
            }
            _ => {}
        }
        edited
    }
}

/// Applies each `(find, replacement)` pair to the note `text`, in order.
fn replace_each(text: &str, pairs: &[(String, String)]) -> Result<EditedText> {
    let mut note = EditedText { text: text.to_owned(), ..EditedText::default() };
    for (find, replacement) in pairs {
        let Some(replaced) = replacing::replace_in_note(&note.text, find, replacement, MAX_NOTE_BYTES) else {
            return Err(Error::refused("It would pass the limit of 10 MB a note.", "Use a shorter text."));
        };
        note.text = replaced.text;
        note.change_count += replaced.count;
        note.kept_in_links += replaced.kept_in_links;
    }
    Ok(note)
}

/// The result of a rename that gave `text` with `change_count` edits. It has an obstacle if `old_name` is a word in
/// frontmatter that does not parse, where the rename cannot reach.
fn renamed((text, change_count): (String, usize), old_name: &str) -> EditedText {
    let is_out_of_reach = Frontmatter::invalid_text(&text).is_some_and(|yaml| has_word(yaml, old_name));
    let obstacle = if is_out_of_reach { Some(Obstacle::InvalidYaml) } else { None };
    EditedText { text, change_count, kept_in_links: 0, obstacle }
}

/// Whether `text` has `word` in any case, and not only as part of a longer name.
fn has_word(text: &str, word: &str) -> bool {
    let text = fold_name(text);
    let word = fold_name(word);
    let is_word_char = |c: char| c.is_alphanumeric() || "_-".contains(c);
    text.match_indices(&word).any(|(start, _)| {
        !text[..start].ends_with(is_word_char) && !text[start + word.len()..].starts_with(is_word_char)
    })
}

/// Sets the properties in the valid YAML `set`, and removes the keys in `remove`, in the note `text`.
fn edit_properties(text: &str, set: &str, remove: &[String]) -> EditedText {
    match properties::edit(text, set, remove) {
        Ok(text) => EditedText { text, change_count: 1, ..EditedText::default() },
        Err(_) if Frontmatter::parse(text).problem.is_some() => unedited(text, Obstacle::InvalidYaml),
        Err(_) => unedited(text, Obstacle::EntangledProperties),
    }
}

fn unedited(text: &str, obstacle: Obstacle) -> EditedText {
    EditedText { text: text.to_owned(), obstacle: Some(obstacle), ..EditedText::default() }
}
