//! The ways in which a note or a base names another file, and how to spell them anew.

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

/// Gives a reference its new spelling, or `None` if it stays.
pub type RewriteReference<'a> = dyn FnMut(Reference) -> Option<String> + 'a;

/// A quoted text in an expression, after a function or a comparison that makes it a reference.
static IN_EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let link = r"\b(?:link|file|hasLink|linksTo)\(";
    let path = r"\binFolder\(|\bfile\.(?:folder|path)\s*[!=]?=+";
    let part = r"\bfile\.(?:folder|path)\.(?:startsWith|contains)\(";
    let quoted = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
    let pattern = format!(r"(?:(?<link>{link})|(?<path>{path})|(?<part>{part}))?\s*(?<quoted>{quoted})");
    Regex::new(&pattern).expect("a valid pattern")
});

/// The note `text` with its links respelt, and the references of the bases in its code blocks.
pub fn respell_note(text: &str, respell: &mut RewriteReference) -> String {
    let Syntax { frontmatter, outline } = Syntax::of(text);
    let mut edits = Vec::new();
    for link in links::of(text, &frontmatter, &outline) {
        if let Some(target) = respell(Reference::Link(&link.target, link.style)) {
            edits.push((link.span.clone(), link.spell(&target)));
        }
    }
    for (_, yaml) in base_blocks(text, &outline) {
        edits.push((yaml.clone(), respell_base(&text[yaml], respell)));
    }
    splice_all(text, edits)
}

/// The note `text` with each link for which there is a `new_target` respelt in its own style.
pub fn respell_links(text: &str, new_target: impl Fn(&Link) -> Option<String>) -> String {
    let Syntax { frontmatter, outline } = Syntax::of(text);
    let links = links::of(text, &frontmatter, &outline);
    let edit = |link: &Link| Some((link.span.clone(), link.spell(&new_target(link)?)));
    splice_all(text, links.iter().filter_map(edit).collect())
}

/// The base `source` with the references in its expressions respelt. One that would not parse then stays as it is.
pub fn respell_base(source: &str, respell: &mut RewriteReference) -> String {
    let mut edits = Vec::new();
    for entry in yaml::parse(source).unwrap_or_default() {
        collect_edits(source, &entry.node, respell, &mut edits);
    }
    let edited = splice_all(source, edits);
    if yaml::parse(&edited).is_ok() { edited } else { source.to_owned() }
}

fn collect_edits(
    source: &str,
    node: &Node,
    respell: &mut RewriteReference,
    edits: &mut Vec<(Range<usize>, String)>,
) {
    match &node.value {
        YamlValue::List(items) => {
            for item in items {
                collect_edits(source, item, respell, edits);
            }
        }
        YamlValue::Map(entries) => {
            for entry in entries {
                collect_edits(source, &entry.node, respell, edits);
            }
        }
        YamlValue::Bare(_) => {}
        YamlValue::Text(value) => {
            let written = source.get(node.span.clone()).unwrap_or_default();
            // Only a scalar in quotes has escapes. Any other is edited where it stands, and so keeps its lines.
            let old = if written.starts_with(['"', '\'']) { value } else { written };
            let new = respell_expression(old, respell);
            let scalar = match written.chars().next() {
                _ if new == old => return,
                Some('"') => serde_json::Value::from(new).to_string(),
                _ if written.starts_with('\'') || (written == value && marks(&new) > marks(old)) => {
                    format!("'{}'", new.replace('\'', "''"))
                }
                _ => new,
            };
            edits.push((node.span.clone(), scalar));
        }
    }
}

/// How many characters of `text` could end a scalar that is not in quotes.
fn marks(text: &str) -> usize {
    text.matches([',', '[', ']', '{', '}', '#', ':']).count()
}

fn respell_expression(expression: &str, respell: &mut RewriteReference) -> String {
    let mut edits = Vec::new();
    for found in IN_EXPRESSION.captures_iter(expression) {
        let Some(quoted) = found.name("quoted") else { continue };
        let (quote, inside) = (&quoted.as_str()[..1], quoted.start() + 1..quoted.end() - 1);
        let old = expression[inside.clone()].replace(&format!("\\{quote}"), quote);
        let new = if old.starts_with("[[") {
            Some(respell_note(&old, respell))
        } else if found.name("link").is_some() {
            let (name, anchor) = old.split_at(old.find(['#', '|']).unwrap_or(old.len()));
            respell(Reference::Link(name, LinkStyle::Wiki)).map(|name| name + anchor)
        } else if found.name("path").is_some() || (found.name("part").is_some() && old.ends_with('/')) {
            // Without its slash, a part of a path matches other folders too.
            respell(Reference::Path(&old))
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
        let respell = &mut |reference: Reference| match reference {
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
            assert_eq!(respell_base(old, respell), new);
        }
    }
}
