//! How often each lesson has been needed. A lesson is counted under the folder that its note is in.

use std::collections::HashMap;

use crate::trackers::LessonUsage;
use crate::vault::{Project, folder_of};
use crate::workspace::Call;

/// Starts counting for a lesson that has just been recorded.
pub(super) fn register(call: &Call, project: &Project, heading: &str) {
    if let Ok(view) = call.view() {
        call.workspace.trackers.lessons.register(&view.tracker_name(project), heading);
    }
}

/// Counts one showing of the lesson with `heading` in the note at `path`.
pub fn reinforce(call: &Call, path: &str, heading: &str) {
    if let Ok(view) = call.view() {
        let project = view.project_at(folder_of(path));
        call.workspace.trackers.lessons.reinforce(&view.tracker_name(&project), heading);
    }
}

/// The standing of the lessons in the note at `path`, by heading.
pub(super) fn in_note(call: &Call, path: &str) -> HashMap<String, LessonUsage> {
    let Ok(view) = call.view() else { return HashMap::new() };
    call.workspace.trackers.lessons.standings(&view.tracker_names(&view.project_at(folder_of(path))))
}
