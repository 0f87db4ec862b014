//! Masks secrets in a note, and keeps its frontmatter valid.

use std::ops::Range;

use super::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::yaml::{Node, YamlValue};
use crate::secrets::{FoundSecret, mask_part};

/// `text` with `found` masked. The mark means something in YAML, so a value without quotes gets them.
pub fn mask(text: &str, found: &[FoundSecret]) -> String {
    let frontmatter = Frontmatter::of(text);
    let mut unquoted = Vec::new();
    for entry in &frontmatter.entries {
        add_unquoted(&entry.node, text, frontmatter.yaml.start, &mut unquoted);
    }

    let (mut masked, mut copied) = (String::new(), 0);
    for value in unquoted {
        let holds = |secret: &FoundSecret| value.start <= secret.range.start && secret.range.end <= value.end;
        // An alias has the span of a value that was dealt with already.
        if value.start >= copied && found.iter().any(holds) {
            masked += &mask_part(text, copied..value.start, found);
            masked += &properties::scalar(&mask_part(text, value.clone(), found));
            copied = value.end;
        }
    }
    masked + &mask_part(text, copied..text.len(), found)
}

/// Adds where the scalars under `node` stand that are written just as they read.
fn add_unquoted(node: &Node, text: &str, yaml_start: usize, unquoted: &mut Vec<Range<usize>>) {
    match &node.value {
        YamlValue::Text(value) | YamlValue::Bare(value) => {
            let span = yaml_start + node.span.start..yaml_start + node.span.end;
            if text.get(span.clone()) == Some(value) && !value.contains('\n') {
                unquoted.push(span);
            }
        }
        YamlValue::List(items) => {
            for item in items {
                add_unquoted(item, text, yaml_start, unquoted);
            }
        }
        YamlValue::Map(entries) => {
            for entry in entries {
                add_unquoted(&entry.node, text, yaml_start, unquoted);
            }
        }
    }
}
