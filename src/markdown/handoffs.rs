//! Hand-offs in their note: a second-level heading each, the newest first. A comment under the heading says whose it
//! is, and another where it ends. All other text in the note is its owner's, and stays.

use std::cmp::Reverse;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit::escaping::contained;
use super::edit::sections;
use super::parse::outline::{Heading, Outline};
use crate::text::lines;

/// How many the note keeps.
pub const KEPT: usize = 10;
const MARK: &str = "<!-- handoff ";
const END_MARK: &str = "<!-- /handoff -->";

/// Who left a hand-off, when and where. It is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandoffSignature {
    /// In milliseconds since 1970.
    pub time: i64,
    /// What the client calls itself.
    pub client: String,
    /// The session's id.
    pub session: String,
    /// The branch of the code, if one was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// A hand-off found in a note.
pub struct Handoff {
    /// Whose it is.
    pub signature: HandoffSignature,
    /// What it says.
    pub body: Range<usize>,
    /// From its heading to the end of its last comment.
    whole: Range<usize>,
}

impl HandoffSignature {
    /// In words, on one line.
    pub fn caption(&self) -> String {
        let time = Timestamp::from_millisecond(self.time).unwrap_or_default();
        let time = time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M");
        let branch = self.branch.as_ref().map_or(String::new(), |branch| {
            format!(" on `{}`", lines::shorten(&lines::one_line(branch), 100).replace(['`', '%', '$'], "_"))
        });
        format!("{time}, {}{branch}", lines::shorten(&lines::one_line(&self.client), 100))
    }

    fn comment(&self) -> String {
        // A branch's name can hold what ends this comment, or begins one of Obsidian's.
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{MARK}{} -->", json.replace('>', "\\u003e").replace('%', "\\u0025").replace('$', "\\u0024"))
    }
}

/// The hand-offs in a note with these `headings`, the newest first.
pub fn of(text: &str, headings: &[Heading]) -> Vec<Handoff> {
    let mut found = Vec::new();
    for heading in headings.iter().filter(|heading| heading.level == 2) {
        if let Some(first) = lines::of(&text[heading.body.clone()]).find(|line| !line.text.trim().is_empty())
            && let Some(json) = first.text.trim().strip_prefix(MARK).and_then(|rest| rest.strip_suffix("-->"))
            && let Ok(signature) = serde_json::from_str(json)
        {
            let start = heading.body.start + first.end;
            let (body_end, end) = match text[start..heading.body.end].find(END_MARK) {
                Some(at) => (start + at, start + at + END_MARK.len()),
                // Without the comment nothing tells its text from the owner's, so only its heading may ever go.
                None => (heading.body.end, start),
            };
            found.push(Handoff { signature, body: start..body_end, whole: heading.start..end });
        }
    }
    found.sort_by_key(|handoff| Reverse(handoff.signature.time));
    found
}

/// A note with a new hand-off.
pub struct AddedHandoff {
    /// All of it.
    pub text: String,
    /// Whether the new one took the place of its session's earlier one.
    pub replaced_own: bool,
    /// How many of other sessions' went, as the oldest.
    pub dropped: usize,
}

/// `note` with a hand-off that says `content`. `None` if it would not be read back, as in a fence that is never closed.
pub fn add(note: &str, signature: &HandoffSignature, content: &str) -> Option<AddedHandoff> {
    let outline = Outline::of_note(note);
    let (mut leaving, mut others): (Vec<_>, Vec<_>) =
        of(note, &outline.headings).into_iter().partition(|old| old.signature.session == signature.session);
    let (replaced_own, dropped) = (!leaving.is_empty(), others.len().saturating_sub(KEPT - 1));
    leaving.extend(others.split_off(others.len() - dropped));
    leaving.sort_by_key(|old| Reverse(old.whole.start));
    let mut text = note.to_owned();
    for Handoff { whole, .. } in leaving {
        let next = text.len() - text[whole.end..].trim_start_matches(['\r', '\n']).len();
        text.replace_range(whole.start..next, "");
    }

    let entry =
        format!("## {}\n{}\n\n{}\n{END_MARK}\n", signature.caption(), signature.comment(), as_body(content));
    let first = of(&text, &Outline::of_note(&text).headings).iter().map(|old| old.whole.start).min();
    let text = match first {
        Some(at) => {
            lines::splice(&text, at..at, &lines::with_ending(&(entry + "\n"), lines::ending_of(note)))
        }
        None if text.trim().is_empty() => entry,
        None => {
            sections::append(&(text.trim_end().to_owned() + lines::ending_of(note)), &format!("\n{entry}"))
        }
    };
    let is_read_back =
        of(&text, &Outline::of_note(&text).headings).iter().any(|new| new.signature == *signature);
    is_read_back.then_some(AddedHandoff { text, replaced_own, dropped })
}

/// `content` with its headings as bold lines, so that they divide nothing.
fn as_body(content: &str) -> String {
    let mut body =
        lines::with_ending(&content.replace(END_MARK, " "), "\n").trim_matches('\n').trim_end().to_owned()
            + "\n";
    for heading in Outline::of_note(&body).headings.iter().rev().filter(|heading| !heading.text.is_empty()) {
        body.replace_range(heading.start..heading.body.start, &format!("**{}**\n", heading.text));
    }
    // After a line of its own, a leading `---` is not taken for frontmatter.
    let guarded = contained(&format!("x\n\n{body}"));
    guarded.strip_prefix("x\n\n").unwrap_or(&guarded).to_owned()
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
        of(text, &Outline::of_note(text).headings).into_iter().map(|found| text[found.body].trim()).collect()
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
