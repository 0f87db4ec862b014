//! Renders a canvas, in the JSON Canvas format, as Markdown.

use std::collections::HashMap;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::markdown::edit::escaping::escape_block;
use crate::text::lines;

/// The most groups that are considered, since each card is compared with each group.
const MAX_GROUPS: usize = 200;
/// The length to which a card's first line is cut when it serves as the card's title.
const MAX_TITLE_LENGTH: usize = 40;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Canvas {
    nodes: Vec<Card>,
    edges: Vec<Arrow>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Card {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    text: Option<String>,
    file: Option<String>,
    subpath: Option<String>,
    url: Option<String>,
    label: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arrow {
    from_node: String,
    to_node: String,
    from_end: Option<String>,
    to_end: Option<String>,
    label: Option<String>,
}

/// Renders the canvas in `json` as Markdown: a section for each card, from the top left, and then a list of its arrows.
pub fn as_markdown(json: &str) -> Result<String> {
    let mut canvas = parse(json)?;
    canvas.nodes.sort_by(|a, b| a.y.total_cmp(&b.y).then(a.x.total_cmp(&b.x)));
    let groups: Vec<_> = canvas.nodes.iter().filter(|card| card.kind == "group").take(MAX_GROUPS).collect();
    let mut text = String::new();
    let mut names_by_id = HashMap::new();
    for (number, card) in (1..).zip(&canvas.nodes) {
        let name = format!("{} {number}", if card.kind == "group" { "Group" } else { "Card" });
        let innermost_group =
            groups.iter().filter(|group| group.encloses(card)).min_by(|a, b| a.width.total_cmp(&b.width));
        let location = innermost_group.map_or(String::new(), |group| format!(", in {}", group.title()));
        let body = escape_block(&(lines::with_ending(card.content().trim(), "\n") + "\n"));
        text += &format!("## {name}{location}\n{body}\n");
        names_by_id.insert(card.id.as_str(), format!("{name} ({})", card.title()));
    }
    if !canvas.edges.is_empty() {
        text += "## Arrows\n";
    }
    for arrow in &canvas.edges {
        text += &arrow.list_item(&names_by_id);
    }
    Ok(text)
}

/// Parses a canvas. Blank text is an empty canvas, since Obsidian creates a new one as an empty file.
fn parse(json: &str) -> Result<Canvas> {
    let json = if json.trim().is_empty() { "{}" } else { json };
    serde_json::from_str(json).map_err(|error| {
        Error::refused(format!("The canvas is damaged: {error}."), "A plain read gives it as it is stored.")
    })
}

impl Card {
    /// The card as Markdown: an embed of its file, or else its text, its URL or its label.
    fn content(&self) -> String {
        if let Some(file) = &self.file {
            return format!("![[{file}{}]]", self.subpath.as_deref().unwrap_or_default());
        }
        self.text.as_ref().or(self.url.as_ref()).or(self.label.as_ref()).cloned().unwrap_or_default()
    }

    /// The start of the card's first line with a letter or digit, without marks that could open a link or a comment.
    fn title(&self) -> String {
        let content = self.content();
        let first_line =
            content.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or_default();
        let plain = first_line.replace(['[', ']', '%', '$', '`', '<'], "");
        lines::shorten(plain.trim_matches(['#', '!', ' ']), MAX_TITLE_LENGTH)
    }

    /// Whether `card` is another card that lies wholly inside this card's rectangle.
    fn encloses(&self, card: &Self) -> bool {
        let fits_horizontally = self.x <= card.x && card.x + card.width <= self.x + self.width;
        let fits_vertically = self.y <= card.y && card.y + card.height <= self.y + self.height;
        self.id != card.id && fits_horizontally && fits_vertically
    }
}

impl Arrow {
    /// The arrow as a Markdown list item that names the cards at both ends.
    fn list_item(&self, names_by_id: &HashMap<&str, String>) -> String {
        let name = |id: &str| names_by_id.get(id).map_or("a missing card", String::as_str);
        let label =
            self.label.as_ref().map_or(String::new(), |label| format!(": {}", lines::one_line(label)));
        format!("- {} {} {}{label}\n", name(&self.from_node), self.symbol(), name(&self.to_node))
    }

    /// The character that shows the arrow's direction. By default only its end has a head.
    fn symbol(&self) -> char {
        let has_head_at_start = self.from_end.as_deref() == Some("arrow");
        let has_head_at_end = self.to_end.as_deref() != Some("none");
        match (has_head_at_start, has_head_at_end) {
            (false, true) => '→',
            (true, false) => '←',
            (true, true) => '↔',
            (false, false) => '—',
        }
    }
}
