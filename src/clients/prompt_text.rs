//! Separates what a person has typed from the other text that clients put into a prompt.

/// The starts of a prompt that the client has written itself.
const NOTICE_OPENINGS: [&str; 2] = ["<task-notification>", "<local-command-"];
/// The tags around text that a client adds: a hook's output, a reminder, or the state of an editor.
const ADDED_TAGS: [&str; 4] = ["hook_context", "system-reminder", "ide_opened_file", "ide_selection"];
/// Claude Code's tag around what the user has pasted.
const PASTE_TAG: &str = "pasted_content";
/// Gemini CLI puts the text of each `@file` after this line.
const REFERENCED_FILES: &str = "--- Content from referenced files ---";

/// What the user has sent.
pub struct PromptText {
    /// The words that they typed.
    pub typed: String,
    /// What they pasted, if the client marks that.
    pub pasted: String,
}

impl PromptText {
    /// Splits the `prompt` of a hook's event. `None` if it is a client's notice, or holds nothing of the user's.
    pub fn parse(prompt: &str) -> Option<Self> {
        if NOTICE_OPENINGS.iter().any(|opening| prompt.trim_start().starts_with(opening)) {
            return None;
        }
        let mut text = prompt.split_once(REFERENCED_FILES).map_or(prompt, |(before, _)| before).to_owned();
        for tag in ADDED_TAGS {
            (text, _) = split_tagged(&text, tag);
        }
        let (typed, pasted) = split_tagged(&text, PASTE_TAG);
        let prompt = Self { typed: typed.trim().to_owned(), pasted: pasted.trim().to_owned() };
        if prompt.typed.is_empty() && prompt.pasted.is_empty() { None } else { Some(prompt) }
    }
}

/// The part of `text` outside the elements with `tag`, and the part inside them. An element that is not closed is text.
fn split_tagged(text: &str, tag: &str) -> (String, String) {
    let opening = format!("<{tag}");
    let closing = format!("</{tag}");
    let mut outside = String::new();
    let mut inside = String::new();
    let mut rest = text;
    while let Some((before, element)) = rest.split_once(&opening)
        && let Some((_, content)) = element.split_once('>')
        && let Some((content, closing_tag)) = content.split_once(&closing)
        && let Some((_, after)) = closing_tag.split_once('>')
    {
        outside.extend([before, "\n"]);
        inside.extend([content, "\n"]);
        rest = after;
    }
    (outside + rest, inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_text_is_a_prompt() {
        for (prompt, expected) in [
            ("<hook_context># Briefing\nRules</hook_context>\n\nWhy seven?", Some(("Why seven?", ""))),
            ("Why? <pasted_content id=\"9\">\nlog\n</pasted_content id=\"9\">", Some(("Why?", "log"))),
            ("See @a.py\n--- Content from referenced files ---\nx = 1", Some(("See @a.py", ""))),
            ("What is <ide_selection> for?", Some(("What is <ide_selection> for?", ""))),
            ("<task-notification>\n<status>completed</status>\n</task-notification>", None),
        ] {
            let parsed = PromptText::parse(prompt);
            assert_eq!(parsed.as_ref().map(|text| (text.typed.as_str(), text.pasted.as_str())), expected);
        }
    }
}
