//! Fits a project's rules into the room that a briefing has for them. Briefings show the result, and the health report says
//! if it falls short.

use std::cmp::Reverse;

use crate::markdown::lessons::fields_in;
use crate::markdown::lessons::rule::{APPLIES, is_plain_applies_line};
use crate::markdown::parse::status_words::field_value;
use crate::markdown::parse::tags::LESSON_TAGS;
use crate::markdown::visible_lines;
use crate::memory::sources::{Memory, OpenMemory, Origin};
use crate::text::lines;
use crate::workspace::Call;

/// The room for all rules, which leaves a little of a briefing for the rest.
const MAX_SIZE: Size = Size { chars: 5200, bytes: 8600 };
/// The room for a checkout's rules, which stay within 1,500 characters with their heading and notices.
const MAX_REPOSITORY_CHARS: usize = 1200;
/// What that heading and those notices take.
const REPOSITORY_FRAME_CHARS: usize = 300;
/// What the marks and line breaks around one rule take.
const MARKUP_CHARS: usize = 6;
/// More rules would not fit even as titles.
const MAX_RULES: usize = 300;
/// The length of a title that stands in for its rule.
const MAX_TITLE_CHARS: usize = 120;

/// All the rules that a session gets.
pub struct SessionRules {
    /// The user's own.
    pub own: FittedRules,
    /// Those of the checkout, in the room that the user's leave.
    pub repository: FittedRules,
}

/// The rules of one origin, as a briefing gives them.
#[derive(Default)]
pub struct FittedRules {
    /// The rules that are given whole, each with its text below the title.
    pub whole: Vec<(OpenMemory, String)>,
    /// The rules for which a title stands in, each with that title.
    pub titles: Vec<(OpenMemory, String)>,
    /// How many rules have no room at all.
    pub omitted: usize,
    size: Size,
}

/// A length by both of the measures that clients limit.
#[derive(Clone, Copy, Default)]
struct Size {
    chars: usize,
    bytes: usize,
}

impl SessionRules {
    /// Fits `rules`, of both origins.
    pub fn new(call: &Call, rules: Vec<Memory>) -> Self {
        let (own, repository): (Vec<_>, Vec<_>) =
            rules.into_iter().partition(|rule| rule.origin() == Origin::UserVault);
        let own = FittedRules::new(call, &own);
        let room = Size {
            chars: MAX_SIZE
                .chars
                .saturating_sub(own.size.chars + REPOSITORY_FRAME_CHARS)
                .min(MAX_REPOSITORY_CHARS),
            bytes: MAX_SIZE.bytes.saturating_sub(own.size.bytes + REPOSITORY_FRAME_CHARS),
        };
        Self { own, repository: FittedRules::within(call, &repository, room) }
    }
}

impl FittedRules {
    /// Fits the user's own `rules`.
    pub fn new(call: &Call, rules: &[Memory]) -> Self {
        Self::within(call, rules, MAX_SIZE)
    }

    /// Fits `rules` into `room`, with the strict ones first. Titles stand in for the longest ones, and if that is not enough,
    /// the last ones are omitted.
    fn within(call: &Call, rules: &[Memory], room: Size) -> Self {
        let mut rules: Vec<_> = rules.iter().collect();
        rules.sort_by_key(|memory| !memory.rule().is_some_and(|rule| rule.is_strict));
        let opened: Vec<_> = rules.iter().take(MAX_RULES).filter_map(|rule| rule.open(call)).collect();
        let texts: Vec<_> = opened.iter().map(text_of).collect();
        let titles: Vec<_> = opened.iter().map(title_of).collect();
        let mut sizes: Vec<_> =
            opened.iter().zip(&texts).map(|(rule, text)| Size::of(&[&rule.title, text])).collect();
        let mut is_whole = vec![true; opened.len()];

        let mut longest_first: Vec<_> = (0..opened.len()).collect();
        longest_first.sort_by_key(|index| Reverse(sizes[*index].chars));
        for index in longest_first {
            if Size::sum(&sizes).fits_in(room) {
                break;
            }
            sizes[index] = Size::of(&[&titles[index]]);
            is_whole[index] = false;
        }
        while !Size::sum(&sizes).fits_in(room) {
            sizes.pop();
        }

        let mut fitted =
            Self { omitted: rules.len() - sizes.len(), size: Size::sum(&sizes), ..Self::default() };
        for (index, rule) in opened.into_iter().enumerate().take(sizes.len()) {
            if is_whole[index] {
                fitted.whole.push((rule, texts[index].clone()));
            } else {
                fitted.titles.push((rule, titles[index].clone()));
            }
        }
        fitted
    }

    /// How many rules are not given whole.
    pub fn shortfall(&self) -> usize {
        self.titles.len() + self.omitted
    }
}

impl Size {
    /// The size of one rule that consists of these `parts`.
    fn of(parts: &[&str]) -> Self {
        Self {
            chars: MARKUP_CHARS + parts.iter().map(|part| part.chars().count()).sum::<usize>(),
            bytes: MARKUP_CHARS + parts.iter().map(|part| part.len()).sum::<usize>(),
        }
    }

    fn sum(sizes: &[Self]) -> Self {
        Self {
            chars: sizes.iter().map(|size| size.chars).sum(),
            bytes: sizes.iter().map(|size| size.bytes).sum(),
        }
    }

    fn fits_in(self, room: Self) -> bool {
        self.chars <= room.chars && self.bytes <= room.bytes
    }
}

/// The title that stands in for `rule`, with its file if that is in the checkout.
fn title_of(rule: &OpenMemory) -> String {
    let title = lines::shorten(&rule.title, MAX_TITLE_CHARS);
    if rule.origin() == Origin::UserVault { title } else { format!("{title} ({})", rule.shown_path()) }
}

/// The text of `rule` without the lines that tell a model nothing: empty fields, tags, and that it always applies. A
/// checkout's text is quoted, so that it cannot pass for another part of the briefing.
fn text_of(rule: &OpenMemory) -> String {
    let mut text_lines: Vec<_> = fields_in(rule.shown_text()).into_iter().flat_map(visible_lines).collect();
    text_lines.retain(|line| !line.starts_with(LESSON_TAGS) && !is_plain_applies_line(line));
    if rule.origin() == Origin::UserVault {
        return text_lines.join("\n");
    }
    // A checkout's rule is never strict, whatever it says.
    text_lines.retain(|line| field_value(line, APPLIES).is_none());
    format!("In {}:\n{}", rule.shown_path(), lines::quoted(&text_lines.join("\n")))
}
