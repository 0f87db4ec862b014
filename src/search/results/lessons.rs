//! Tells the lessons apart in a hit on a note of lessons.

use super::filter::AllowedParts;
use super::hit::{AnnotatedLesson, Excerpt, Hit, RETIRED};
use crate::markdown::lessons::{Lesson, latest_of};
use crate::text::lines;

/// As much of a lesson is shown when it is added to a hit.
const OPENING_BYTES: usize = 600;

impl Hit<'_> {
    /// Gives each excerpt its lesson. One of a retired lesson is worth less, and brings the successor along.
    pub(in crate::search) fn tell_lessons_apart(&mut self, allowed: &AllowedParts) {
        let lessons = if self.excerpts.is_empty() { Vec::new() } else { self.note.lessons() };
        let mut successors = Vec::new();
        for excerpt in &mut self.excerpts {
            let Some(index) = lessons.iter().position(|lesson| lesson.range.contains(&excerpt.range.start))
            else {
                continue;
            };
            excerpt.lesson = Some(AnnotatedLesson::of(&lessons, index));
            if !lessons[index].is_current() {
                successors.extend(latest_of(&lessons, index).map(|latest| (latest, excerpt.worth)));
                excerpt.worth *= RETIRED;
            }
        }
        for (index, worth) in successors {
            if allowed.contain(lessons[index].range.start) {
                self.show_lesson(&lessons, index, worth);
            }
        }
    }

    /// Makes sure that it has an excerpt of the lesson at `index` that is worth at least `worth`.
    pub fn show_lesson(&mut self, lessons: &[Lesson], index: usize, worth: f32) {
        let (text, range) = (self.note.text(), &lessons[index].range);
        if let Some(own) = self.excerpts.iter_mut().find(|own| range.contains(&own.range.start)) {
            own.worth = own.worth.max(worth);
            return;
        }
        let title = lines::starting_at(text, range.start);
        let heading = title.start..title.start + title.text.len();
        let body = text.get(title.end..range.end).unwrap_or_default().trim_start();
        let start = range.end - body.len();
        let (range, heading) = match body.floor_char_boundary(OPENING_BYTES) {
            0 => (heading, None),
            length => (start..start + length, Some(heading)),
        };
        let (line, lesson) = (lines::number_at(text, range.start), Some(AnnotatedLesson::of(lessons, index)));
        self.excerpts.push(Excerpt { range, line, heading, worth, matches: 0, lesson });
    }
}
