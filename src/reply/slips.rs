//! The words for what a question may have got wrong.

use crate::query::Slip;
use crate::text::lines;

/// A line for each of `slips`, each after a line break.
pub fn as_lines(slips: &[Slip]) -> String {
    slips.iter().map(|slip| format!("\n{}", lines::shorten(&lines::one_line(&sentence(slip)), 300))).collect()
}

fn sentence(slip: &Slip) -> String {
    match slip {
        Slip::UnknownProperty { name, nearest: Some(nearest) } => {
            format!("No note has the property `{name}`; the nearest is `{nearest}`.")
        }
        Slip::UnknownProperty { name, nearest: None } => {
            format!("No note has the property `{name}`; text needs quotes.")
        }
        Slip::Types(one, other) => format!(
            "The condition sets a {one} against a {other}, which never fits. Write a number without quotes, \
             a date as 2026-01-31, and a span as \"7d\"."
        ),
    }
}
