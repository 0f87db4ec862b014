//! Changes one file with no gap in which an editor's save could be lost.
//!
//! A check followed by a rename leaves such a gap. So the old file is never overwritten: it is moved to a
//! slot, checked there, and put back if it is not the file that was expected.

use std::fs;
use std::io;
use std::path::Path;

use crate::fail_point;
use crate::platform::exchange::{exchange, has_writer, wait_for_save};
use crate::platform::files;

/// How an attempt on one file ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SwapOutcome {
    /// The change is applied, and the slot holds the old file if there was one.
    Done,
    /// Another program changed the file first, and its version is in place.
    Conflict,
}

/// Moves the file in `slot` to `target`, creating the folders above it. A file that is at `target` is a conflict.
pub(super) fn create(slot: &Path, target: &Path) -> io::Result<SwapOutcome> {
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    match files::rename_no_replace(slot, target) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(SwapOutcome::Conflict),
        renamed => renamed.map(|()| SwapOutcome::Done),
    }
}

/// Exchanges the file in `slot` with the file at `target`. It is a conflict if `is_expected` rejects the old file.
pub(super) fn replace(
    slot: &Path,
    target: &Path,
    is_expected: impl Fn(&Path) -> bool,
) -> io::Result<SwapOutcome> {
    let swap = || exchange(slot, target);
    let swap_back = || files::retry_while_locked(swap);
    // Each retry checks the file again, since the program that holds it open may be saving it.
    files::retry_while_locked(|| move_out_if_expected(slot, target, &is_expected, swap, swap_back))
}

/// Moves the file at `target` to `slot`. It is a conflict if `is_expected` rejects the file.
pub(super) fn remove(
    slot: &Path,
    target: &Path,
    is_expected: impl Fn(&Path) -> bool,
) -> io::Result<SwapOutcome> {
    let move_out = || files::rename(target, slot);
    let put_back = || files::rename_no_replace(slot, target);
    move_out_if_expected(slot, target, is_expected, move_out, put_back)
}

/// Calls `move_out` to move the file at `target` into `slot`, and checks the file with `is_expected` both before and
/// after. If an editor saved between the two checks, `put_back` undoes the move and the outcome is a conflict.
fn move_out_if_expected(
    slot: &Path,
    target: &Path,
    is_expected: impl Fn(&Path) -> bool,
    move_out: impl FnOnce() -> io::Result<()>,
    put_back: impl FnOnce() -> io::Result<()>,
) -> io::Result<SwapOutcome> {
    let was_already_open = wait_for_save(target);
    // A save in place truncates the file first, so the text of an open, empty file is still to come.
    let is_truncated = was_already_open && target.metadata().is_ok_and(|metadata| metadata.len() == 0);
    fail_point::reach("save-awaited");
    if is_truncated || !is_expected(target) {
        return Ok(SwapOutcome::Conflict);
    }
    fail_point::reach("checked");
    match move_out() {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !target.exists() => {
            return Ok(SwapOutcome::Conflict);
        }
        result => result?,
    }
    fail_point::reach("exchanged");
    // A writer that has opened the file since the wait is saving it. This check comes before the content is read,
    // because a writer that closes in between has written everything by then.
    let is_being_saved = !was_already_open && has_writer(slot) == Some(true);
    let is_slot_gone = slot.symlink_metadata().is_err();
    // If the slot is gone, there is nothing to check or to put back.
    if is_slot_gone || (!is_being_saved && is_expected(slot)) {
        return Ok(SwapOutcome::Done);
    }
    // If this fails, a still newer save has taken the name, and the slot is kept as displaced text.
    let _ = put_back();
    Ok(SwapOutcome::Conflict)
}
