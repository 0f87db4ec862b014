//! `uvx`, `npx` and their like run a program from a cache that they clear. Clients are given a copy that lasts.

use std::io;
use std::path::{Path, PathBuf};

use crate::platform::files;

/// Folders of `uvx`, `npx`, `pnpm dlx` and `pipx run`, and the caches of Linux and macOS that hold them.
const CACHE_FOLDERS: [&str; 6] = ["archive-v0", "_npx", "dlx", ".cache", "Cache", "Caches"];

/// Where the copy of `program` belongs, if it needs one.
pub fn place_for(program: &Path, data_dir: &Path) -> Option<PathBuf> {
    let is_cached = program.iter().any(|folder| CACHE_FOLDERS.iter().any(|cache| folder == *cache));
    let place = data_dir.join("bin").join(format!("hive-vault{}", std::env::consts::EXE_SUFFIX));
    (is_cached && place != program).then_some(place)
}

/// Puts a copy of `program` at `place` in one step, also while an earlier copy runs.
pub fn make(program: &Path, place: &Path) -> io::Result<()> {
    files::create_private_folder(place.parent().unwrap_or(place))?;
    let new = place.with_added_extension("new");
    std::fs::copy(program, &new)?;
    // Windows lets a running program be renamed, and not replaced.
    if cfg!(windows) && place.exists() {
        files::rename(place, place.with_added_extension("old"))?;
    }
    files::rename(new, place)
}
