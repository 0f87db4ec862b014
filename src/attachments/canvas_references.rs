//! The files that a canvas names, and how to spell them anew without laying its JSON out again.

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::markdown::edit::references::{Reference, RewriteReference, respell_note};
use crate::text::lines;

/// The canvas `json` with its cards' files and links respelt. A damaged one stays as it is.
pub fn respell_canvas(json: &str, respell: &mut RewriteReference) -> String {
    let parsed = jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default());
    let Some(Value::Object(canvas)) = parsed.ok().and_then(|parsed| parsed.value) else {
        return json.to_owned();
    };
    let cards = canvas.get_array("nodes").into_iter().flat_map(|nodes| &nodes.elements);
    let mut edits = Vec::new();
    for field in cards.filter_map(Value::as_object).flat_map(|card| &card.properties) {
        let Value::StringLit(old) = &field.value else { continue };
        let new = match field.name.as_str() {
            "file" | "background" => respell(Reference::Path(&old.value)),
            "text" => Some(respell_note(&old.value, respell)),
            _ => None,
        };
        if let Some(new) = new.filter(|new| *new != old.value) {
            edits.push((old.range.start..old.range.end, serde_json::Value::from(new).to_string()));
        }
    }
    lines::splice_all(json, edits)
}
