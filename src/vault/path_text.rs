//! Paths from the vault's root as plain text: their parts, and the kind of file that a name says it is.

/// What Obsidian attaches, and what else people keep beside notes. Any other dot
/// is part of a name, as in `Node.js`.
const ATTACHMENTS: &str = "png jpg jpeg gif bmp svg webp avif pdf mp3 wav m4a ogg flac 3gp mp4 webm ogv mov mkv \
 canvas base json yaml yml toml txt csv sh exe zip html css";

/// `name` in `folder`, where the root is the empty folder.
pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// All but the last part of a path.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A note's name without its extension; any other file's whole name.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').filter(|_| is_note_name(name)).map_or(name, |(stem, _)| stem)
}

/// Whether the name is a Markdown note's.
pub fn is_note_name(path: &str) -> bool {
    has_extension(path, "md") || has_extension(path, "markdown")
}

/// Whether a file of this name is a note, a canvas or a base, whose links follow a move.
pub fn may_hold_links(path: &str) -> bool {
    is_note_name(path) || has_extension(path, "canvas") || has_extension(path, "base")
}

/// Whether the name ends as attachments do.
pub(super) fn has_known_extension(path: &str) -> bool {
    ATTACHMENTS.split(' ').any(|known| has_extension(path, known))
}

/// Whether search covers a file of this name.
pub fn is_searchable_name(path: &str) -> bool {
    is_note_name(path) || has_extension(path, "canvas") || has_extension(path, "pdf")
}

/// Whether `path` ends in this `extension`, in any case.
pub fn has_extension(path: &str, extension: &str) -> bool {
    // Every path of the vault passes here in most calls, so its dot is not searched for.
    let end = path.as_bytes().get(path.len().saturating_sub(extension.len() + 1)..);
    matches!(end, Some([b'.', own @ ..]) if own.eq_ignore_ascii_case(extension.as_bytes()))
}

/// Whether `path` is inside `folder`, at any depth.
pub fn is_under(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
