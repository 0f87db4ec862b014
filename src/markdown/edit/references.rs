//! Rewrites the references by which a note or a base names other files: links, and paths in a base's expressions.

use std::sync::LazyLock;

use regex::Regex;

use super::bases::{edit_base, edit_literals};
use crate::markdown::parse::embeds::base_blocks;
use crate::markdown::parse::links::{self, Link, LinkStyle};
use crate::markdown::parse::outline::Syntax;
use crate::text::lines::splice_all;

/// A name of a file or a folder, as it is written.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// The target of a link, which may be only the end of a path.
    Link(&'a str, LinkStyle),
    /// A whole path from the vault's root, or the start of one.
    Path(&'a str),
}

/// A callback that returns a reference's new text, or `None` to leave it unchanged.
pub type RewriteReference<'a> = dyn FnMut(Reference) -> Option<String> + 'a;

/// Matches the source before a string literal that names a file. The group `link`, `path` or `part` tells whether the
/// literal is a link, a whole path or the start of a path. Any other use of a file's name matches no group.
static BEFORE_FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let link = r"\b(?:link|file|hasLink|linksTo)\(";
    let path = r"\binFolder\(|\bfile\.(?:folder|path)\s*[!=]?=+";
    let part = r"\bfile\.(?:folder|path)\.(?:startsWith|contains)\(";
    let other = r"\bfile\.(?:name|basename|ext|folder|path)(?:\.\w+\(|\s*[!=]?=+|,)";
    let pattern = format!(r"(?:(?<link>{link})|(?<path>{path})|(?<part>{part})|{other})\s*$");
    Regex::new(&pattern).expect("a valid pattern")
});

/// The note `text` with `rewrite` applied to its links, and to the references in its `base` code blocks.
pub fn rewrite_note_references(text: &str, rewrite: &mut RewriteReference) -> String {
    let Syntax { frontmatter, outline } = Syntax::parse(text);
    let mut edits = Vec::new();
    for link in links::find_all(text, &frontmatter, &outline) {
        if let Some(target) = rewrite(Reference::Link(&link.target, link.style)) {
            edits.push((link.span.clone(), link.escape_target(&target)));
        }
    }
    for (_, yaml) in base_blocks(text, &outline) {
        edits.push((yaml.clone(), rewrite_base_references(&text[yaml], rewrite)));
    }
    splice_all(text, edits)
}

/// The note `text` with each link's target replaced by `new_target(link)`, escaped for that link's syntax. A link for
/// which it returns `None` stays.
pub fn rewrite_link_targets(text: &str, new_target: impl Fn(&Link) -> Option<String>) -> String {
    let Syntax { frontmatter, outline } = Syntax::parse(text);
    let mut edits = Vec::new();
    for link in links::find_all(text, &frontmatter, &outline) {
        if let Some(target) = new_target(&link) {
            edits.push((link.span.clone(), link.escape_target(&target)));
        }
    }
    splice_all(text, edits)
}

/// The YAML `source` of a base with `rewrite` applied to the references in its expressions. If the result would not
/// parse, `source` is returned unchanged.
pub fn rewrite_base_references(source: &str, rewrite: &mut RewriteReference) -> String {
    let (edited, _) = edit_base(source, &mut |_, scalar| rewrite_expression(scalar, rewrite));
    edited
}

/// Whether a string `literal` that follows the source `before` in an expression is a link or a file's name.
pub(super) fn names_a_file(before: &str, literal: &str) -> bool {
    literal.starts_with("[[") || BEFORE_FILE_NAME.is_match(before)
}

/// A base's `expression` with `rewrite` applied to each string literal that is a wikilink, the argument of a link
/// function, or a path.
fn rewrite_expression(expression: &str, rewrite: &mut RewriteReference) -> String {
    edit_literals(expression, |before, literal| {
        if literal.starts_with("[[") {
            return Some(rewrite_note_references(literal, rewrite));
        }
        let usage = BEFORE_FILE_NAME.captures(before)?;
        if usage.name("link").is_some() {
            let (name, anchor) = literal.split_at(literal.find(['#', '|']).unwrap_or(literal.len()));
            rewrite(Reference::Link(name, LinkStyle::Wiki)).map(|name| name + anchor)
        } else if usage.name("path").is_some() || (usage.name("part").is_some() && literal.ends_with('/')) {
            // A partial path is rewritten only if it ends in a slash, since `notes` could also mean `notes-old`.
            rewrite(Reference::Path(literal))
        } else {
            None
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_keeps_its_quoting_whatever_the_new_name_holds() {
        let rewrite = &mut |reference: Reference| match reference {
            Reference::Link("Books", _) => Some("Tom's".to_owned()),
            Reference::Path("Old") => Some("New".to_owned()),
            Reference::Path("Smith") => Some("Smith, Jo".to_owned()),
            _ => None,
        };
        let cases = [
            (
                r#"a: x.contains(link("Books#Top"))  # link("Books")"#,
                r#"a: x.contains(link("Tom's#Top"))  # link("Books")"#,
            ),
            (r#"a: '!file.hasLink("Books")'"#, r#"a: '!file.hasLink("Tom''s")'"#),
            (r#"a: "link(\"Books\")""#, r#"a: "link(\"Tom's\")""#),
            (r#"a: [file.inFolder("Smith"), b]"#, r#"a: ['file.inFolder("Smith, Jo")', b]"#),
            (r#"a: file.path.contains("Old")"#, r#"a: file.path.contains("Old")"#),
            (r"a: link('Books')", r"a: link('Tom\'s')"),
            (
                "a: |\n  x == \"[[Books]]\" &&\n  file.inFolder(\"Old\")\n",
                "a: |\n  x == \"[[Tom's]]\" &&\n  file.inFolder(\"New\")\n",
            ),
            (
                r#"a: file.folder != "Old" && name == "Old" && b == "link('Books')""#,
                r#"a: file.folder != "New" && name == "Old" && b == "link('Books')""#,
            ),
        ];
        for (old, new) in cases {
            assert_eq!(rewrite_base_references(old, rewrite), new);
        }
    }
}
