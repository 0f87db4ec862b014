//! Finds the existing lesson that is a near duplicate of a new one.

use crate::markdown::lessons;
use crate::markdown::lessons::draft::LessonDraft;
use crate::search::similarity::unindexed;
use crate::vault::NotePath;
use crate::workspace::View;

/// The share of words in common from which two lessons count as near duplicates.
pub(super) const NEAR_DUPLICATE_SIMILARITY: f32 = 0.6;
/// Subtracted from an embedding cosine, since two texts on one topic have a higher cosine than share of common words.
const COSINE_DISCOUNT: f32 = 0.1;

/// For each draft, the heading of the most similar current lesson at `path`, or `None` if none is a near duplicate.
/// Similarity is the higher of word overlap and semantic similarity. The note is read from its file, so that without
/// vectors this does not wait for the catalog.
pub fn near_duplicate_headings(view: &View, path: &NotePath, drafts: &[LessonDraft]) -> Vec<Option<String>> {
    let Ok(Some(note)) = view.read(path) else { return vec![None; drafts.len()] };
    let text = note.text();
    let mut existing = lessons::parse_lessons(&text);
    existing.retain(|lesson| lesson.is_current());
    let substances: Vec<_> = existing.iter().map(|lesson| lesson.substance(&text)).collect();
    let substances: Vec<_> = substances.iter().map(String::as_str).collect();
    let mut headings = Vec::new();
    for draft in drafts {
        let mut similarities = unindexed::word_similarities(&draft.substance(), &substances);
        for (offset, cosine) in view.passage_similarities(path, &draft.substance()) {
            if let Some(index) = existing.iter().position(|lesson| lesson.range.contains(&offset)) {
                similarities[index] = similarities[index].max(cosine - COSINE_DISCOUNT);
            }
        }
        let near_duplicates = existing
            .iter()
            .zip(similarities)
            .filter(|(_, similarity)| *similarity >= NEAR_DUPLICATE_SIMILARITY);
        let closest = near_duplicates.max_by(|(_, a), (_, b)| a.total_cmp(b));
        headings.push(closest.map(|(lesson, _)| lesson.heading.clone()));
    }
    headings
}
