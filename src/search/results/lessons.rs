//! Links the excerpts of a hit to the lessons that they are part of.

use super::filter::AllowedParts;
use super::hit::{AnnotatedLesson, Excerpt, Hit, RETIRED_FACTOR};
use crate::markdown::lessons::LessonForm;
use crate::markdown::lessons::{Lesson, latest_successor_of};
use crate::text::lines;

/// How much of a lesson's body is shown when the lesson is added to a hit.
const OPENING_BYTES: usize = 600;

impl Hit<'_> {
    /// Attaches to each excerpt the lesson that contains it. An excerpt of a retired lesson is demoted. The lesson that
    /// now replaces the retired one gets an excerpt with the undemoted score, if that lesson is in the `allowed` parts.
    pub(in crate::search) fn annotate_lessons(&mut self, allowed: &AllowedParts) {
        if self.excerpts.is_empty() {
            return;
        }
        let lessons = self.note.lessons();
        let mut successors = Vec::new();
        for excerpt in &mut self.excerpts {
            let Some(index) = lessons.iter().position(|lesson| lesson.range.contains(&excerpt.range.start))
            else {
                continue;
            };
            excerpt.lesson = Some(AnnotatedLesson::new(&lessons, index));
            if !lessons[index].is_current() {
                if let Some(successor) = latest_successor_of(&lessons, index) {
                    successors.push((successor, excerpt.score));
                }
                excerpt.score *= RETIRED_FACTOR;
            }
        }
        for (index, score) in successors {
            if allowed.contains(lessons[index].range.start) {
                self.ensure_lesson_excerpt(&lessons, index, score);
            }
        }
    }

    /// Ensures that the hit has an excerpt of `lessons[index]` that scores at least `min_score`. A new excerpt shows
    /// the opening of the lesson's body, or its heading if it has no body.
    pub fn ensure_lesson_excerpt(&mut self, lessons: &[Lesson], index: usize, min_score: f32) {
        let text = self.note.text();
        let lesson_range = &lessons[index].range;
        let existing = self.excerpts.iter_mut().find(|excerpt| lesson_range.contains(&excerpt.range.start));
        if let Some(excerpt) = existing {
            excerpt.score = excerpt.score.max(min_score);
            return;
        }
        let heading_line = lines::starting_at(text, lesson_range.start);
        let heading_range = heading_line.start..heading_line.start + heading_line.text.len();
        let has_heading = matches!(lessons[index].form, LessonForm::Section(_));
        let body = text[if has_heading { lessons[index].body() } else { lesson_range.clone() }].trim_start();
        let body_start = lesson_range.end - body.len();
        let (range, heading) = match body.floor_char_boundary(OPENING_BYTES) {
            0 => (heading_range, None),
            length => (body_start..body_start + length, has_heading.then_some(heading_range)),
        };
        let line = lines::number_at(text, range.start);
        let lesson = Some(AnnotatedLesson::new(lessons, index));
        self.excerpts.push(Excerpt { range, line, heading, score: min_score, matches: 0, lesson });
    }
}
