//! How often each lesson has been needed. A lesson is counted under the folder that its note is in.

use crate::vault::folder_of;
use crate::workspace::Call;

/// Counts one showing of the lesson with `heading` in the note at `path`.
pub fn reinforce(call: &Call, path: &str, heading: &str) {
    if let Ok(view) = call.view() {
        let project = view.project_at(folder_of(path));
        call.workspace.trackers.lessons.reinforce(&view.tracker_name(&project), heading);
    }
}
