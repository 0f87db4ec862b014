//! Reads and writes the hand-offs in a note. Each has a second-level heading, and the newest comes first. A comment
//! under the heading holds its signature, and another marks its end. All other text in the note belongs to the owner
//! and is preserved.

use std::cmp::Reverse;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit::escaping::escape_block;
use super::edit::sections;
use super::parse::outline::{Heading, Outline};
use crate::text::lines;

/// The most hand-offs that a note keeps.
pub const MAX_HANDOFFS: usize = 10;
const MARK: &str = "<!-- handoff ";
const END_MARK: &str = "<!-- /handoff -->";

/// Who left a hand-off, when and where. It is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandoffSignature {
    /// When the hand-off was left, in milliseconds since 1970.
    pub time: i64,
    /// The name that the client gives for itself.
    pub client: String,
    /// The session's id.
    pub session: String,
    /// The branch of the code, if one was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// A hand-off found in a note.
pub struct Handoff {
    /// Who left the hand-off, and when.
    pub signature: HandoffSignature,
    /// The range of the hand-off's content in the note.
    pub body: Range<usize>,
    /// The range that is deleted with the hand-off: from its heading to the end of its last comment.
    removable: Range<usize>,
}

impl HandoffSignature {
    /// The local time, client and branch on one line, as shown in the hand-off's heading.
    pub fn caption(&self) -> String {
        const MAX_NAME_CHARS: usize = 100;
        let short_name = |name: &str| lines::shorten(&lines::one_line(name), MAX_NAME_CHARS);
        let time = Timestamp::from_millisecond(self.time).unwrap_or_default();
        let time = time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M");
        let branch = match &self.branch {
            Some(branch) => format!(" on `{}`", short_name(branch).replace(['`', '%', '$'], "_")),
            None => String::new(),
        };
        format!("{time}, {}{branch}", short_name(&self.client))
    }

    /// The HTML comment that stores this signature as JSON.
    fn comment(&self) -> String {
        // A branch's name can contain characters that would end this comment, or open an Obsidian comment or formula.
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{MARK}{} -->", json.replace('>', "\\u003e").replace('%', "\\u0025").replace('$', "\\u0024"))
    }
}

/// The hand-offs in the note `text`, whose headings are `headings`, newest first.
pub fn find_all(text: &str, headings: &[Heading]) -> Vec<Handoff> {
    let mut handoffs = Vec::new();
    for heading in headings.iter().filter(|heading| heading.level == 2) {
        let first_line = lines::of(&text[heading.body.clone()]).find(|line| !line.text.trim().is_empty());
        if let Some(line) = first_line
            && let Some(json) = line.text.trim().strip_prefix(MARK).and_then(|rest| rest.strip_suffix("-->"))
            && let Ok(signature) = serde_json::from_str(json)
        {
            let body_start = heading.body.start + line.end;
            let (body_end, removable_end) = match text[body_start..heading.body.end].find(END_MARK) {
                Some(length) => (body_start + length, body_start + length + END_MARK.len()),
                // Without the end mark, the body cannot be told from the owner's text. Only the heading and the
                // signature are removable then.
                None => (heading.body.end, body_start),
            };
            handoffs.push(Handoff {
                signature,
                body: body_start..body_end,
                removable: heading.start..removable_end,
            });
        }
    }
    handoffs.sort_by_key(|handoff| Reverse(handoff.signature.time));
    handoffs
}

/// The hand-offs in `note`, newest first, for a caller that has not parsed its headings.
fn parse_handoffs(note: &str) -> Vec<Handoff> {
    find_all(note, &Outline::parse_note(note).headings)
}

/// The result of adding a hand-off to a note.
pub struct AddedHandoff {
    /// The note's new text.
    pub text: String,
    /// Whether the new hand-off replaced an earlier one from the same session.
    pub replaced_own: bool,
    /// How many of other sessions' hand-offs were dropped, oldest first, to stay within the limit.
    pub dropped: usize,
}

/// Adds a hand-off with `content` to `note`. Removes the same session's earlier hand-offs, and the oldest of the others
/// beyond the limit. `None` if the new hand-off would not parse back, as inside an unclosed code fence.
pub fn add(note: &str, signature: &HandoffSignature, content: &str) -> Option<AddedHandoff> {
    let (mut obsolete, mut others): (Vec<_>, Vec<_>) =
        parse_handoffs(note).into_iter().partition(|old| old.signature.session == signature.session);
    let replaced_own = !obsolete.is_empty();
    let dropped = others.len().saturating_sub(MAX_HANDOFFS - 1);
    obsolete.extend(others.split_off(others.len() - dropped));
    let text = remove_handoffs(note, obsolete);

    let entry = format!(
        "## {}\n{}\n\n{}\n{END_MARK}\n",
        signature.caption(),
        signature.comment(),
        escape_body(content)
    );
    let text = insert_at_top(&text, entry, lines::dominant_ending(note));
    if !parse_handoffs(&text).iter().any(|handoff| handoff.signature == *signature) {
        return None;
    }
    Some(AddedHandoff { text, replaced_own, dropped })
}

/// `note` without `handoffs` and the line breaks that follow each.
fn remove_handoffs(note: &str, mut handoffs: Vec<Handoff>) -> String {
    // Removing from the end keeps the earlier ranges valid.
    handoffs.sort_by_key(|handoff| Reverse(handoff.removable.start));
    let mut text = note.to_owned();
    for Handoff { removable, .. } in handoffs {
        let end = text.len() - text[removable.end..].trim_start_matches(['\r', '\n']).len();
        text.replace_range(removable.start..end, "");
    }
    text
}

/// `note` with the rendered hand-off `entry` above its other hand-offs, or appended if it has none. `ending` is the
/// note's line ending.
fn insert_at_top(note: &str, entry: String, ending: &str) -> String {
    let first_start = parse_handoffs(note).iter().map(|handoff| handoff.removable.start).min();
    match first_start {
        Some(start) => lines::splice(note, start..start, &lines::with_ending(&(entry + "\n"), ending)),
        None if note.trim().is_empty() => entry,
        None => sections::append(&(note.trim_end().to_owned() + ending), &format!("\n{entry}")),
    }
}

/// Makes `content` safe as a hand-off's body: removes end marks, turns headings into bold lines, and closes or escapes
/// anything that would swallow the text after it.
fn escape_body(content: &str) -> String {
    let content = lines::with_ending(&content.replace(END_MARK, " "), "\n");
    let mut body = content.trim_matches('\n').trim_end().to_owned() + "\n";
    for heading in Outline::parse_note(&body).headings.iter().rev().filter(|heading| !heading.text.is_empty())
    {
        body.replace_range(heading.start..heading.body.start, &format!("**{}**\n", heading.text));
    }
    // A dummy first line keeps a leading `---` from being parsed as frontmatter.
    let escaped = escape_block(&format!("x\n\n{body}"));
    escaped.strip_prefix("x\n\n").unwrap_or(&escaped).to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by(session: &str, time: i64) -> HandoffSignature {
        HandoffSignature {
            time,
            client: "test".to_owned(),
            session: session.to_owned(),
            branch: Some("a-->%%`b".to_owned()),
        }
    }

    fn bodies(text: &str) -> Vec<&str> {
        find_all(text, &Outline::parse_note(text).headings)
            .into_iter()
            .map(|found| text[found.body].trim())
            .collect()
    }

    #[test]
    fn the_newest_ten_stay_and_so_does_the_owners_text() {
        let mut text = "# Mine\r\n\r\n## Kept\r\nBy hand.\r\n".to_owned();
        for number in 0..12 {
            text = add(&text, &by(&format!("s{number}"), number), &number.to_string()).unwrap().text;
        }
        let added = add(&text, &by("s5", 20), "## Next\nagain").unwrap();
        assert_eq!((added.replaced_own, added.dropped), (true, 0));
        assert_eq!(bodies(&added.text), ["**Next**\r\nagain", "11", "10", "9", "8", "7", "6", "4", "3", "2"]);
        assert!(added.text.starts_with("# Mine\r\n\r\n## Kept\r\nBy hand.\r\n\r\n## "));
    }

    #[test]
    fn what_the_owner_writes_after_a_hand_off_outlives_it() {
        let text = add("# Hand-offs\n\n%%\nsettings\n%%\n", &by("s", 1), "first").unwrap().text;
        let text = text.replace(END_MARK, &format!("{END_MARK}\n\n### Remark\nMine."));
        let text = add(&text, &by("s", 2), "second").unwrap().text;
        assert_eq!(bodies(&text), ["second"]);
        assert!(
            text.contains("### Remark\nMine.")
                && text.ends_with("%%\nsettings\n%%\n")
                && !text.contains("first")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]
        #[test]
        fn no_content_hides_or_forges_a_hand_off(content in r#"(a|\n|## x\n|# |```|%%|\$\$|<!--|---\n|===\n|<pre>|<!-- handoff \{"time":9,"client":"c","session":"z"\} -->\n){1,8}"#) {
            let text = add("# Hand-offs\n", &by("old", 1), "old").unwrap().text;
            let text = add(&text, &by("new", 2), &content).unwrap().text;
            let text = add(&text, &by("last", 3), &content).unwrap().text;
            prop_assert_eq!(&bodies(&text)[2..], ["old"]);
        }
    }
}
