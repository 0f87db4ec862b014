//! A canvas, in the JSON Canvas format, as Markdown.

use std::collections::HashMap;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::markdown::edit::escaping::contained;
use crate::text::lines;

/// Each card is compared with each group, so only so many are looked at.
const MAX_GROUPS: usize = 200;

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

/// A heading for each card of the canvas in `json`, from the top left, and then its arrows.
pub fn as_markdown(json: &str) -> Result<String> {
    // Obsidian makes a new canvas as an empty file.
    let mut canvas: Canvas =
        serde_json::from_str(if json.trim().is_empty() { "{}" } else { json }).map_err(|error| {
            Error::refused(
                format!("The canvas is damaged: {error}."),
                "A plain read gives it as it is stored.",
            )
        })?;
    canvas.nodes.sort_by(|a, b| a.y.total_cmp(&b.y).then(a.x.total_cmp(&b.x)));
    let groups: Vec<_> = canvas.nodes.iter().filter(|card| card.kind == "group").take(MAX_GROUPS).collect();
    let (mut text, mut names) = (String::new(), HashMap::new());
    for (number, card) in (1..).zip(&canvas.nodes) {
        let name = format!("{} {number}", if card.kind == "group" { "Group" } else { "Card" });
        let group =
            groups.iter().filter(|group| group.holds(card)).min_by(|a, b| a.width.total_cmp(&b.width));
        let place = group.map_or(String::new(), |group| format!(", in {}", group.opening()));
        text += &format!(
            "## {name}{place}\n{}\n",
            contained(&(lines::with_ending(card.content().trim(), "\n") + "\n"))
        );
        names.insert(card.id.as_str(), format!("{name} ({})", card.opening()));
    }
    if !canvas.edges.is_empty() {
        text += "## Arrows\n";
    }
    for arrow in &canvas.edges {
        let name = |id: &str| names.get(id).map_or("a missing card", String::as_str);
        let label =
            arrow.label.as_ref().map_or(String::new(), |label| format!(": {}", lines::one_line(label)));
        text += &format!("- {} {} {}{label}\n", name(&arrow.from_node), arrow.sign(), name(&arrow.to_node));
    }
    Ok(text)
}

impl Card {
    fn content(&self) -> String {
        match &self.file {
            Some(file) => format!("![[{file}{}]]", self.subpath.as_deref().unwrap_or_default()),
            None => {
                self.text.as_ref().or(self.url.as_ref()).or(self.label.as_ref()).cloned().unwrap_or_default()
            }
        }
    }

    /// Its first words, with none of the marks that could open a link or a comment.
    fn opening(&self) -> String {
        let content = self.content();
        let first = content.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or_default();
        lines::shorten(first.replace(['[', ']', '%', '$', '`', '<'], "").trim_matches(['#', '!', ' ']), 40)
    }

    fn holds(&self, card: &Self) -> bool {
        let covers = |start: f64, length: f64, own: f64, own_length: f64| {
            start <= own && own + own_length <= start + length
        };
        self.id != card.id
            && covers(self.x, self.width, card.x, card.width)
            && covers(self.y, self.height, card.y, card.height)
    }
}

impl Arrow {
    fn sign(&self) -> char {
        match (self.from_end.as_deref() == Some("arrow"), self.to_end.as_deref() != Some("none")) {
            (false, true) => '→',
            (true, false) => '←',
            (true, true) => '↔',
            (false, false) => '—',
        }
    }
}
