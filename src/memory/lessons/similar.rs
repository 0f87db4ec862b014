//! Finds the existing lessons that a new one may repeat or contradict.

use crate::markdown::lessons;
use crate::markdown::lessons::draft::LessonDraft;
use crate::search::similarity::term_index::{ComparedText, TermIndex};
use crate::search::similarity::unindexed;
use crate::secrets::without_secrets;
use crate::vault::NotePath;
use crate::workspace::View;
use crate::workspace::summary::SimilarLessons;

/// The share of words in common from which two lessons count as near duplicates.
pub(super) const NEAR_DUPLICATE_SIMILARITY: f32 = 0.6;
/// Subtracted from an embedding cosine, since two texts on one topic have a higher cosine than share of common words.
const COSINE_DISCOUNT: f32 = 0.1;
/// The tf-idf cosine from which a lesson counts as being on the same subject.
const MIN_NEAREST_SIMILARITY: f32 = 0.1;
const MAX_NEAREST: usize = 3;

/// For each draft, the current lessons at `path` that are similar to it. A near duplicate is found by the higher of word
/// overlap and semantic similarity. The note is read from its file, so that without vectors this does not wait for the
/// catalog.
pub fn similar_lessons(view: &View, path: &NotePath, drafts: &[LessonDraft]) -> Vec<SimilarLessons> {
    let Ok(Some(note)) = view.read(path) else { return vec![SimilarLessons::default(); drafts.len()] };
    let text = note.text();
    let mut existing = lessons::parse_lessons(&text);
    existing.retain(|lesson| lesson.is_current());
    let substances: Vec<_> = existing.iter().map(|lesson| lesson.substance(&text)).collect();
    let substances: Vec<_> = substances.iter().map(String::as_str).collect();
    let mut texts = Vec::new();
    for (lesson, body) in existing.iter().zip(&substances) {
        texts.push(ComparedText { title: &lesson.title, body, setting: "" });
    }
    let mut similar = Vec::new();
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
        let closest_heading = closest.map(|(lesson, _)| &lesson.heading);
        let near_duplicate = closest_heading.map(|heading| without_secrets(heading));
        let mut nearest = nearest_texts(draft, &texts);
        nearest.retain(|index| Some(&existing[*index].heading) != closest_heading);
        let nearest =
            nearest.iter().take(MAX_NEAREST).map(|index| without_secrets(&existing[*index].title)).collect();
        similar.push(SimilarLessons { near_duplicate, nearest });
    }
    similar
}

/// The indexes of the `texts` that are on the subject of `draft`, nearest first.
fn nearest_texts(draft: &LessonDraft, texts: &[ComparedText]) -> Vec<usize> {
    let draft_text = ComparedText { title: &draft.title, body: &draft.substance(), setting: "" };
    let mut matches = TermIndex::build(texts, draft_text.language()).compare(&draft_text);
    matches.retain(|(_, found)| {
        found.similarity >= MIN_NEAREST_SIMILARITY && !found.distinctive_words.is_empty()
    });
    matches.sort_by(|(_, a), (_, b)| b.similarity.total_cmp(&a.similarity));
    matches.into_iter().map(|(index, _)| index).collect()
}
