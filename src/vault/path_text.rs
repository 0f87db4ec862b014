//! String operations on paths relative to the vault's root: their components, and the kind of file that they name.

/// The extensions of what Obsidian attaches, and of other files that people keep beside notes. Any other dot is part of
/// a note's name, as in `Node.js`.
const ATTACHMENT_EXTENSIONS: &str = "png jpg jpeg gif bmp svg webp avif pdf mp3 wav m4a ogg flac 3gp mp4 webm ogv mov mkv \
 canvas base json yaml yml toml txt csv sh exe zip html css heic docx xlsx pptx odt ods epub";

/// The extensions of the attachments that a tool may delete. Scripts, settings and data are not among them, since they
/// may hold keys, or belong to code beside the notes.
const DELETABLE_EXTENSIONS: &str = "png jpg jpeg gif bmp svg webp avif heic pdf mp3 wav m4a ogg flac 3gp mp4 webm ogv mov mkv \
 canvas base zip docx xlsx pptx odt ods epub";

/// The path of `name` in `folder`. The empty folder is the vault's root.
pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The last component of `path`.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The parent folder of `path`; empty for a file at the root.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The file name of `path`, without its extension if it is a note.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    match name.rsplit_once('.') {
        Some((stem, _)) if is_note_name(name) => stem,
        _ => name,
    }
}

/// Whether `path` has the extension of a Markdown note.
pub fn is_note_name(path: &str) -> bool {
    has_extension(path, "md") || has_extension(path, "markdown")
}

/// Whether `path` names a Markdown file, also in the dialects of documentation sites and of Cursor's rules.
pub fn is_markdown_name(path: &str) -> bool {
    is_note_name(path) || has_extension(path, "mdx") || has_extension(path, "mdc")
}

/// Whether `path` names a note, a canvas or a base: the files whose links are updated after a move.
pub fn may_hold_links(path: &str) -> bool {
    is_note_name(path) || has_extension(path, "canvas") || has_extension(path, "base")
}

/// Whether `path` names a note, or an attachment that a tool may delete and bring back.
pub fn is_deletable_name(path: &str) -> bool {
    is_note_name(path) || DELETABLE_EXTENSIONS.split(' ').any(|known| has_extension(path, known))
}

/// Whether `path` has the extension of an attachment.
pub(super) fn has_known_extension(path: &str) -> bool {
    ATTACHMENT_EXTENSIONS.split(' ').any(|known| has_extension(path, known))
}

/// Whether `path` names a kind of file that search indexes.
pub fn is_searchable_name(path: &str) -> bool {
    is_note_name(path) || has_extension(path, "canvas") || has_extension(path, "pdf")
}

/// Whether `path` ends in a dot and `extension`, ignoring ASCII case.
pub fn has_extension(path: &str, extension: &str) -> bool {
    // Most calls run this on every path of the vault, so the dot's position is computed instead of searched for.
    let dot_position = path.len().saturating_sub(extension.len() + 1);
    let suffix = &path.as_bytes()[dot_position..];
    matches!(suffix, [b'.', actual @ ..] if actual.eq_ignore_ascii_case(extension.as_bytes()))
}

/// Whether `path` is inside `folder`, at any depth.
pub fn is_under(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
