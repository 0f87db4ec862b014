//! Changes one file with no gap in which an editor's save could be lost.
//!
//! A check followed by a rename leaves such a gap. So the old file is never overwritten: it is moved to a
//! slot, looked at there, and put back if it is not the file that was expected.

use std::fs;
use std::io;
use std::path::Path;

use crate::fail_point;
use crate::platform::exchange::{exchange, has_writer, wait_for_save};
use crate::platform::files;

/// How an attempt on one file ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SwapOutcome {
    /// The change landed, and the slot holds the old file.
    Done,
    /// Another program changed the file first, and its version is in place.
    Disturbed,
}

/// Puts the file in `slot` at `target`, where there is none.
pub(super) fn create(slot: &Path, target: &Path) -> io::Result<SwapOutcome> {
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    match files::rename_new(slot, target) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(SwapOutcome::Disturbed),
        renamed => renamed.map(|()| SwapOutcome::Done),
    }
}

/// Puts the file in `slot` in place of the one at `target`, provided that one `is_expected`.
pub(super) fn replace(
    slot: &Path,
    target: &Path,
    is_expected: impl Fn(&Path) -> bool,
) -> io::Result<SwapOutcome> {
    let swap = || exchange(slot, target);
    // Each try checks the file anew, since whoever holds it may be saving it.
    files::despite_scanners(|| take_out(slot, target, &is_expected, swap, || files::despite_scanners(swap)))
}

/// Moves the file at `target` to `slot`, provided that it `is_expected`.
pub(super) fn remove(
    slot: &Path,
    target: &Path,
    is_expected: impl Fn(&Path) -> bool,
) -> io::Result<SwapOutcome> {
    take_out(slot, target, is_expected, || files::rename(target, slot), || files::rename_new(slot, target))
}

fn take_out(
    slot: &Path,
    target: &Path,
    is_expected: impl Fn(&Path) -> bool,
    take: impl FnOnce() -> io::Result<()>,
    put_back: impl FnOnce() -> io::Result<()>,
) -> io::Result<SwapOutcome> {
    let stays_open = wait_for_save(target);
    // A save in place empties the file first, so the text of this one is still to come.
    let is_emptied = stays_open && target.metadata().is_ok_and(|metadata| metadata.len() == 0);
    fail_point::reach("save-awaited");
    if is_emptied || !is_expected(target) {
        return Ok(SwapOutcome::Disturbed);
    }
    fail_point::reach("checked");
    match take() {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !target.exists() => {
            return Ok(SwapOutcome::Disturbed);
        }
        taken => taken?,
    }
    fail_point::reach("exchanged");
    // We ask for a writer before we read the file. One that closes in between has written all it had by then.
    let is_being_saved = !stays_open && has_writer(slot) == Some(true);
    let is_gone = slot.symlink_metadata().is_err();
    if is_gone || (!is_being_saved && is_expected(slot)) {
        return Ok(SwapOutcome::Done);
    }
    // If this fails, a still newer save has taken the name, and the slot is kept as displaced text.
    let _ = put_back();
    Ok(SwapOutcome::Disturbed)
}
