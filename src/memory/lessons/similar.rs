//! Finds the older lesson that says much the same as a new one.

use crate::markdown::lessons;
use crate::markdown::lessons::draft::LessonDraft;
use crate::search::similarity::unindexed;
use crate::vault::NotePath;
use crate::workspace::View;

/// The share of words in common from which an older lesson is pointed out.
pub(super) const VERY_SIMILAR: f32 = 0.6;
/// Two texts on one topic have a higher cosine than share of words, so a cosine counts for this much less.
const MEANING_DISCOUNT: f32 = 0.1;

/// For each draft, the heading of the lesson at `path` that is very like it, if one is.
/// The note is read from its file, so that without vectors this does not wait for the catalog.
pub fn headings(view: &View, path: &NotePath, drafts: &[LessonDraft]) -> Vec<Option<String>> {
    let Ok(Some(note)) = view.read(path) else { return vec![None; drafts.len()] };
    let text = note.text();
    let mut older = lessons::parse_lessons(&text);
    older.retain(|lesson| lesson.is_current());
    let substances: Vec<_> = older.iter().map(|lesson| lesson.substance(&text)).collect();
    let substances: Vec<_> = substances.iter().map(String::as_str).collect();
    let mut headings = Vec::new();
    for draft in drafts {
        let mut likeness = unindexed::likeness(&draft.substance(), &substances);
        for (offset, cosine) in view.closeness_of_passages(path, &draft.substance()) {
            if let Some(index) = older.iter().position(|lesson| lesson.range.contains(&offset)) {
                likeness[index] = likeness[index].max(cosine - MEANING_DISCOUNT);
            }
        }
        let very_similar = older.iter().zip(likeness).filter(|(_, likeness)| *likeness >= VERY_SIMILAR);
        let closest = very_similar.max_by(|a, b| a.1.total_cmp(&b.1));
        headings.push(closest.map(|(lesson, _)| lesson.heading.clone()));
    }
    headings
}
