//! Rewrites the cards of a canvas, and the file references in them, without reformatting its JSON.

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::markdown::edit::references::{Reference, RewriteReference, rewrite_note_references};
use crate::text::lines;

/// Passes each file path and link in the cards of the canvas `json` through `rewrite`, and returns the new JSON.
pub fn rewrite_canvas_references(json: &str, rewrite: &mut RewriteReference) -> String {
    edit_cards(json, |field, value| match field {
        "file" | "background" => rewrite(Reference::Path(value)),
        "text" => Some(rewrite_note_references(value, rewrite)),
        _ => None,
    })
}

/// Passes the name and the value of each text field in the cards of the canvas `json` to `edit`, which returns the new
/// value or `None`. Returns the new JSON. A damaged canvas is returned unchanged.
pub fn edit_cards(json: &str, mut edit: impl FnMut(&str, &str) -> Option<String>) -> String {
    let parsed = jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default());
    let Some(Value::Object(canvas)) = parsed.ok().and_then(|parsed| parsed.value) else {
        return json.to_owned();
    };
    let cards = canvas.get_array("nodes").into_iter().flat_map(|nodes| &nodes.elements);
    let mut edits = Vec::new();
    for field in cards.filter_map(Value::as_object).flat_map(|card| &card.properties) {
        let Value::StringLit(old) = &field.value else { continue };
        if let Some(new) = edit(field.name.as_str(), &old.value)
            && new != old.value
        {
            edits.push((old.range.start..old.range.end, serde_json::Value::from(new).to_string()));
        }
    }
    lines::splice_all(json, edits)
}
