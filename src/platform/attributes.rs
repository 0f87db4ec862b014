//! What a file has beside its bytes, and a rename over it would lose.

use std::fs::File;
use std::io;
use std::path::Path;

use super::files;

/// Gives a replacement `file` the mode, the extended attributes and the ACL of the one at `original`, and where allowed
/// its owner and its creation time. With no file there, it does nothing.
pub fn inherit(file: &File, original: &Path) -> io::Result<()> {
    let Ok(metadata) = original.metadata() else { return Ok(()) };
    // Obsidian shows that time, and sorts by it. Linux lets no program set it.
    #[cfg(any(target_os = "macos", windows))]
    if let Ok(created) = metadata.created() {
        #[cfg(target_os = "macos")]
        use std::os::macos::fs::FileTimesExt;
        #[cfg(windows)]
        use std::os::windows::fs::FileTimesExt;
        let _ = file.set_times(std::fs::FileTimes::new().set_created(created));
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away; anyone else keeps at most the group.
        let _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(file, None, Some(metadata.gid())));
        copy_extended_attributes(file, original)?;
    }
    #[cfg(target_os = "macos")]
    if let Ok((original, _)) = files::open_regular(original) {
        use std::os::fd::AsRawFd;
        // SAFETY: both descriptors stay open, and the state may be null. A disk without ACLs refuses, which loses nothing.
        unsafe {
            libc::fcopyfile(original.as_raw_fd(), file.as_raw_fd(), std::ptr::null_mut(), libc::COPYFILE_ACL)
        };
    }
    if file.metadata()?.permissions() == metadata.permissions() {
        return Ok(());
    }
    file.set_permissions(metadata.permissions())
}

/// A durable file with `bytes` that is ready to take the place of the one at `path`, with its mode and owner.
pub fn stage_replacement(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    files::create_private_folder(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut new, bytes)?;
    inherit(new.as_file(), path)?;
    files::sync(new.as_file())?;
    Ok(new)
}

#[cfg(unix)]
fn copy_extended_attributes(file: &File, original: &Path) -> io::Result<()> {
    use xattr::FileExt;

    /// Where Linux keeps a file's ACL.
    const ACL: &str = "system.posix_acl_access";
    /// These vouch for the old bytes.
    const CHECKSUMS: [&str; 2] = ["security.ima", "security.evm"];

    // The new file may have got an ACL from the folder that it was made in.
    let _ = file.remove_xattr(ACL);
    for name in
        xattr::list(original).into_iter().flatten().filter(|name| !CHECKSUMS.iter().any(|sum| name == sum))
    {
        let Ok(Some(value)) = xattr::get(original, &name) else { continue };
        let copied = file.set_xattr(&name, &value);
        // The system sets some attributes itself, and lets no program do so.
        if name == ACL || name.as_encoded_bytes().starts_with(b"user.") {
            copied?;
        }
    }
    Ok(())
}
