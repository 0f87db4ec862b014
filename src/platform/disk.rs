//! Tells a local disk from one that other machines can change without this kernel's knowledge.

use std::io;
use std::path::Path;

/// Whether `path` is on a file system that only this kernel can change.
#[cfg(target_os = "linux")]
pub fn is_local(path: &Path) -> io::Result<bool> {
    /// The `statfs` magic numbers of ext, xfs, btrfs, tmpfs, f2fs, zfs, overlay and bcachefs.
    const LOCAL_FILE_SYSTEMS: [u32; 8] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0xF2F5_2010, 0x2FC1_2FC1, 0x794C_7630, 0xCA45_1A4E];
    Ok(LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(path)?.f_type as u32)))
}

/// Whether `path` is on a file system that only this kernel can change.
#[cfg(target_os = "macos")]
pub fn is_local(path: &Path) -> io::Result<bool> {
    let name = rustix::fs::statfs(path)?.f_fstypename.map(i8::cast_unsigned);
    Ok(name.starts_with(b"apfs\0") || name.starts_with(b"hfs\0"))
}

/// Whether the canonical `path` has a drive letter. A mapped network drive's canonical path names its server instead.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn is_local(path: &Path) -> io::Result<bool> {
    use std::path::{Component, Prefix};
    let first = path.components().next();
    Ok(matches!(first, Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::Disk(_))))
}
