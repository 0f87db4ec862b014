//! Rewrites the references by which a note or a base names other files: links, and paths in a base's expressions.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::parse::embeds::base_blocks;
use crate::markdown::parse::links::{self, Link, LinkStyle};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::yaml::{self, Node, YamlValue};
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

/// Matches a string literal in an expression as the group `quoted`. The group `link`, `path` or `part` matches a
/// function or comparison before it that makes it a link, a whole path or part of a path.
static STRING_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let link = r"\b(?:link|file|hasLink|linksTo)\(";
    let path = r"\binFolder\(|\bfile\.(?:folder|path)\s*[!=]?=+";
    let part = r"\bfile\.(?:folder|path)\.(?:startsWith|contains)\(";
    let quoted = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
    let pattern = format!(r"(?:(?<link>{link})|(?<path>{path})|(?<part>{part}))?\s*(?<quoted>{quoted})");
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
    let mut edits = Vec::new();
    for entry in yaml::parse(source).unwrap_or_default() {
        collect_edits(source, &entry.node, rewrite, &mut edits);
    }
    let edited = splice_all(source, edits);
    if yaml::parse(&edited).is_ok() { edited } else { source.to_owned() }
}

/// Adds to `edits` a replacement for each string under `node` in which `rewrite` changes a reference. `source` is the
/// YAML that `node` was parsed from.
fn collect_edits(
    source: &str,
    node: &Node,
    rewrite: &mut RewriteReference,
    edits: &mut Vec<(Range<usize>, String)>,
) {
    match &node.value {
        YamlValue::List(items) => {
            for item in items {
                collect_edits(source, item, rewrite, edits);
            }
        }
        YamlValue::Map(entries) => {
            for entry in entries {
                collect_edits(source, &entry.node, rewrite, edits);
            }
        }
        YamlValue::Bare(_) => {}
        YamlValue::Text(value) => {
            let written = source.get(node.span.clone()).unwrap_or_default();
            // Only a quoted scalar has escapes. Any other is edited in its source form, which keeps its line breaks.
            let old = if written.starts_with(['"', '\'']) { value } else { written };
            let new = rewrite_expression(old, rewrite);
            if new == old {
                return;
            }
            // A plain scalar gets quotes if the new reference adds a character that could end the scalar.
            let needs_quotes = written == value && count_yaml_indicators(&new) > count_yaml_indicators(old);
            let scalar = if written.starts_with('"') {
                serde_json::Value::from(new).to_string()
            } else if written.starts_with('\'') || needs_quotes {
                format!("'{}'", new.replace('\'', "''"))
            } else {
                new
            };
            edits.push((node.span.clone(), scalar));
        }
    }
}

/// The number of characters in `text` that could end an unquoted YAML scalar.
fn count_yaml_indicators(text: &str) -> usize {
    text.matches([',', '[', ']', '{', '}', '#', ':']).count()
}

/// A base's `expression` with `rewrite` applied to each string literal that is a wikilink, the argument of a link
/// function, or a path.
fn rewrite_expression(expression: &str, rewrite: &mut RewriteReference) -> String {
    let mut edits = Vec::new();
    for captures in STRING_LITERAL.captures_iter(expression) {
        let Some(quoted) = captures.name("quoted") else { continue };
        let quote = &quoted.as_str()[..1];
        let inside = quoted.start() + 1..quoted.end() - 1;
        let old = expression[inside.clone()].replace(&format!("\\{quote}"), quote);
        let new = if old.starts_with("[[") {
            Some(rewrite_note_references(&old, rewrite))
        } else if captures.name("link").is_some() {
            let (name, anchor) = old.split_at(old.find(['#', '|']).unwrap_or(old.len()));
            rewrite(Reference::Link(name, LinkStyle::Wiki)).map(|name| name + anchor)
        } else if captures.name("path").is_some() || (captures.name("part").is_some() && old.ends_with('/')) {
            // A partial path is rewritten only if it ends in a slash, since `notes` could also mean `notes-old`.
            rewrite(Reference::Path(&old))
        } else {
            None
        };
        if let Some(new) = new.filter(|new| *new != old) {
            edits.push((inside, new.replace(quote, &format!("\\{quote}"))));
        }
    }
    splice_all(expression, edits)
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
