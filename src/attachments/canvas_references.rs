//! Rewrites the file references in a canvas without reformatting its JSON.

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::markdown::edit::references::{Reference, RewriteReference, rewrite_note_references};
use crate::text::lines;

/// Passes each file path and link in the cards of the canvas `json` through `rewrite`, and returns the new JSON. A
/// damaged canvas is returned unchanged.
pub fn rewrite_canvas_references(json: &str, rewrite: &mut RewriteReference) -> String {
    let parsed = jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default());
    let Some(Value::Object(canvas)) = parsed.ok().and_then(|parsed| parsed.value) else {
        return json.to_owned();
    };
    let cards = canvas.get_array("nodes").into_iter().flat_map(|nodes| &nodes.elements);
    let mut edits = Vec::new();
    for field in cards.filter_map(Value::as_object).flat_map(|card| &card.properties) {
        let Value::StringLit(old) = &field.value else { continue };
        let new = match field.name.as_str() {
            "file" | "background" => rewrite(Reference::Path(&old.value)),
            "text" => Some(rewrite_note_references(&old.value, rewrite)),
            _ => None,
        };
        if let Some(new) = new
            && new != old.value
        {
            edits.push((old.range.start..old.range.end, serde_json::Value::from(new).to_string()));
        }
    }
    lines::splice_all(json, edits)
}
