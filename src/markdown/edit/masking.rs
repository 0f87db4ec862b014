//! Masks secrets in a note, and keeps its frontmatter valid.

use std::ops::Range;

use super::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::yaml::{Node, YamlValue};
use crate::secrets::{FoundSecret, mask_part};

/// The note `text` with `secrets` masked. An unquoted property value that contains a secret gets quotes, because the
/// mask's characters are special in YAML.
pub fn mask(text: &str, secrets: &[FoundSecret]) -> String {
    let frontmatter = Frontmatter::parse(text);
    let mut unquoted = Vec::new();
    for entry in &frontmatter.entries {
        collect_unquoted_scalars(&entry.node, text, frontmatter.yaml.start, &mut unquoted);
    }

    let mut masked = String::new();
    let mut copied_up_to = 0;
    for value in unquoted {
        let is_in_value =
            |secret: &FoundSecret| value.start <= secret.range.start && secret.range.end <= value.end;
        // The items of a YAML alias have the spans of the original items, which must not be copied twice.
        if value.start >= copied_up_to && secrets.iter().any(is_in_value) {
            masked += &mask_part(text, copied_up_to..value.start, secrets);
            masked += &properties::scalar(&mask_part(text, value.clone(), secrets));
            copied_up_to = value.end;
        }
    }
    masked + &mask_part(text, copied_up_to..text.len(), secrets)
}

/// Adds to `unquoted` the range in the note `text` of each unquoted one-line scalar under `node`. `yaml_start` is the
/// offset of the frontmatter's YAML.
fn collect_unquoted_scalars(node: &Node, text: &str, yaml_start: usize, unquoted: &mut Vec<Range<usize>>) {
    match &node.value {
        YamlValue::Text(value) | YamlValue::Bare(value) => {
            let span = yaml_start + node.span.start..yaml_start + node.span.end;
            // A scalar is unquoted if its source text equals its parsed value.
            if text.get(span.clone()) == Some(value) && !value.contains('\n') {
                unquoted.push(span);
            }
        }
        YamlValue::List(items) => {
            for item in items {
                collect_unquoted_scalars(item, text, yaml_start, unquoted);
            }
        }
        YamlValue::Map(entries) => {
            for entry in entries {
                collect_unquoted_scalars(&entry.node, text, yaml_start, unquoted);
            }
        }
    }
}
