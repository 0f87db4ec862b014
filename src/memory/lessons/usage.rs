//! Counts how often each lesson has been shown. A lesson is counted under the folder of its note.

use std::collections::HashMap;

use crate::trackers::LessonUsage;
use crate::vault::{Project, folder_of};
use crate::workspace::Call;

/// Starts counting the uses of the newly recorded lesson with `heading`.
pub(super) fn register(call: &Call, project: &Project, heading: &str) {
    if let Ok(view) = call.view() {
        call.workspace.trackers.lessons.register(&view.tracker_name(project), heading);
    }
}

/// Counts one use of the lesson with `heading` in the note at `path`.
pub fn reinforce(call: &Call, path: &str, heading: &str) {
    if let Ok(view) = call.view() {
        let project = view.project_at(folder_of(path));
        call.workspace.trackers.lessons.reinforce(&view.tracker_name(&project), heading);
    }
}

/// The usage of each lesson in the note at `path`, by heading. Empty if the vault cannot be opened.
pub fn usage_by_heading(call: &Call, path: &str) -> HashMap<String, LessonUsage> {
    let Ok(view) = call.view() else { return HashMap::new() };
    let project = view.project_at(folder_of(path));
    call.workspace.trackers.lessons.usage_by_heading(&view.tracker_names(&project))
}
