//! Makes a permanent copy of the program for clients, since `uvx`, `npx` and similar tools run it from a cache that
//! they may clear.

use std::io;
use std::path::{Path, PathBuf};

use crate::platform::files;

/// Folders of `uvx`, `npx`, `pnpm dlx` and `pipx run`, and the caches of Linux and macOS that hold them.
const CACHE_FOLDERS: [&str; 6] = ["archive-v0", "_npx", "dlx", ".cache", "Cache", "Caches"];

/// The path for a permanent copy of `program`. `None` if no copy is needed: the program runs from outside a cache, or
/// is already at that path.
pub fn destination_for(program: &Path, data_dir: &Path) -> Option<PathBuf> {
    let is_cached = program.iter().any(|folder| CACHE_FOLDERS.iter().any(|cache| folder == *cache));
    let destination = data_dir.join("bin").join(format!("hive-vault{}", std::env::consts::EXE_SUFFIX));
    if is_cached && destination != program { Some(destination) } else { None }
}

/// Copies `program` to `destination` with a final rename, which works even while an earlier copy is running.
pub fn install(program: &Path, destination: &Path) -> io::Result<()> {
    files::create_private_folder(destination.parent().unwrap_or(destination))?;
    let staged = destination.with_added_extension("new");
    std::fs::copy(program, &staged)?;
    // Windows lets a running program be renamed, but not replaced.
    if cfg!(windows) && destination.exists() {
        files::rename(destination, destination.with_added_extension("old"))?;
    }
    files::rename(staged, destination)
}
