//! Splits a file of lessons or decisions into entries, in the layouts that people use.
//!
//! A heading like `[2026-03-01] Title` is always an entry. Any other heading is a part of an entry if it has a stock name
//! such as `Problem`, or recurs under several headings. The rest are entries if they have parts or no subheadings, and
//! groups otherwise. `lists.rs` splits the text that stands directly under a group.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::captions::{Caption, CaptionKind, status_in, status_of_group, without_separator};
use super::lesson::{Lesson, LessonDate, LessonForm};
use super::lists::{self, TopLine};
use super::rule::looks_like_rule_line;
use super::status::LessonStatus;
use super::vocabulary::{Name, has_content, is_blank_to_fill};
use crate::markdown::parse::dates;
use crate::markdown::parse::outline::{Heading, Outline};
use crate::markdown::visible_lines;
use crate::text::lines;

/// The level of the headings that the program writes. A section at this level or below keeps its subheadings.
const USUAL_LEVEL: u8 = 3;
/// Each entry of a group has a copy of its topic.
const MAX_TOPIC_CHARS: usize = 120;

/// What the entries in a group take from the headings above them.
#[derive(Clone, Default)]
struct Group {
    date: Option<LessonDate>,
    topic: String,
    status: Option<LessonStatus>,
    /// Whether the group is a template. Real entries are often added below one, so dated ones still count.
    is_template: bool,
}

struct Splitter<'a> {
    text: &'a str,
    outline: &'a Outline,
    /// The subheadings of each heading, apart from entries in the program's own form.
    children: Vec<Vec<usize>>,
    names: Vec<Name>,
    /// The headings and labels that are parts because they recur.
    repeated: HashSet<Name>,
    entries: Vec<Lesson>,
}

/// The entries of the note `text` in order, without the fields that their lines give. They do not overlap.
pub(super) fn split(text: &str, outline: &Outline) -> Vec<Lesson> {
    let headings = &outline.headings;
    let mut splitter = Splitter {
        text,
        outline,
        children: vec![Vec::new(); headings.len()],
        names: vec![Name::default(); headings.len()],
        repeated: HashSet::new(),
        entries: Vec::new(),
    };
    let mut top_level = Vec::new();
    let mut is_in_own_form = vec![false; headings.len()];
    for (index, heading) in headings.iter().enumerate() {
        if let Some((date, title)) = dates::split_heading(&heading.text) {
            is_in_own_form[index] = true;
            let title = without_separator(title);
            let entry = if title.is_empty() { splitter.untitled_entry(heading) } else { None };
            let entry = entry.unwrap_or_else(|| section_entry(heading, title));
            splitter.entries.push(Lesson { date: Some(date.into()), ..entry });
        } else if heading.parent.is_some_and(|parent| is_in_own_form[parent]) {
            is_in_own_form[index] = true;
        } else {
            splitter.names[index] = Name::of(&heading.plain);
            heading.parent.map_or(&mut top_level, |parent| &mut splitter.children[parent]).push(index);
        }
    }
    splitter.find_repeated_names((0..headings.len()).filter(|index| !is_in_own_form[*index]));

    let first_heading_start = headings.first().map_or(text.len(), |heading| heading.start);
    let body_start = outline.blocks.first().map_or(text.len(), |block| block.start);
    splitter.split_text(
        body_start.min(first_heading_start)..first_heading_start,
        CaptionKind::Group,
        &Group::default(),
    );
    splitter.split_sections(&top_level, &Group::default());
    in_order_without_overlaps(splitter.entries)
}

/// `entries` by their position. One that contains another ends where that starts.
fn in_order_without_overlaps(mut entries: Vec<Lesson>) -> Vec<Lesson> {
    // A table beside as many other entries is their index.
    let row_count = entries.iter().filter(|entry| entry.form == LessonForm::Row).count();
    if entries.iter().filter(|entry| entry.form != LessonForm::Row && !entry.has_own_form()).count() * 2
        >= row_count
    {
        entries.retain(|entry| entry.form != LessonForm::Row);
    }
    entries.sort_by_key(|entry| entry.range.start);
    let mut next_start = usize::MAX;
    for entry in entries.iter_mut().rev() {
        entry.range.end = entry.range.end.min(next_start);
        next_start = entry.range.start;
    }
    entries
}

/// The section of `heading` as an entry called `title`.
fn section_entry(heading: &Heading, title: &str) -> Lesson {
    Lesson {
        heading: heading.text.clone(),
        title: title.to_owned(),
        form: LessonForm::Section(heading.level),
        range: heading.start..heading.body.end,
        body_start: heading.body.start,
        ..Lesson::default()
    }
}

impl<'a> Splitter<'a> {
    /// Finds the names of subheadings that recur under different headings, and the bold labels that recur in different
    /// sections. That tells the parts in any language.
    fn find_repeated_names(&mut self, sections: impl Iterator<Item = usize>) {
        let mut counts = HashMap::<Name, usize>::new();
        for index in sections {
            let mut names = lists::bold_labels(&self.own_lines(index));
            let is_short = |child: &&usize| {
                Caption::parse(&self.outline.headings[**child].text).kind == CaptionKind::Topic
            };
            names
                .extend(self.children[index].iter().filter(is_short).map(|child| self.names[*child].clone()));
            for name in names {
                *counts.entry(name).or_default() += 1;
            }
        }
        counts.retain(|name, count| *count > 1 && *name != Name::default());
        self.repeated = counts.into_keys().collect();
    }

    /// Finds the entries in the sibling `sections`. If the name of a part recurs among them, each return starts an entry.
    fn split_sections(&mut self, sections: &[usize], group: &Group) {
        let opening_part = self.recurring_part(sections).cloned();
        let mut rest = sections;
        while let [first, later @ ..] = rest {
            rest = later;
            if opening_part.as_ref() != Some(&self.names[*first])
                || !self.is_part(*first)
                || group.is_template
            {
                self.split_section(*first, group);
                continue;
            }
            let continues =
                |index: &&usize| self.is_part(**index) && self.names[**index] != self.names[*first];
            let parts;
            (parts, rest) = later.split_at(later.iter().take_while(continues).count());
            let headings = &self.outline.headings;
            let range = headings[*first].start..headings[*parts.last().unwrap_or(first)].body.end;
            self.add(lists::entry_of_parts(self.text, range), group);
        }
    }

    /// The name of the first part among `sections`, if another of them has it too.
    fn recurring_part(&self, sections: &[usize]) -> Option<&Name> {
        let mut part_names =
            sections.iter().filter(|index| self.is_part(**index)).map(|index| &self.names[*index]);
        let first = part_names.next()?;
        part_names.find(|name| *name == first)
    }

    /// Adds the section of the heading at `index` as one entry, or else the entries in it.
    fn split_section(&mut self, index: usize, outer: &Group) {
        let heading = &self.outline.headings[index];
        let mut caption = Caption::parse(&heading.text);
        let mut group = outer.clone();
        group.is_template = caption.date.is_none()
            && (outer.is_template || self.names[index].is_template() || is_blank_to_fill(&heading.text));
        let is_guide = group.is_template || (self.names[index].is_guide() && !self.states_rule(index));
        group.date = caption.date.map(Into::into).or(outer.date);
        let group_status = status_of_group(&heading.plain);
        let is_file_title = self.is_file_title(index, &caption);
        if group_status.is_some() || is_file_title {
            caption.kind = CaptionKind::Group;
        }
        group.status = group_status.or_else(|| status_in(&caption.title)).or(group.status);
        let mut inner = group.clone();
        if caption.is_title() && !is_guide {
            inner.topic = lines::shorten(&caption.title, MAX_TOPIC_CHARS);
        }

        let children = self.children[index].clone();
        let is_one_entry = caption.kind != CaptionKind::Group && self.keeps_subheadings(index, &caption);
        let explains_file =
            is_file_title && !children.is_empty() && lists::is_explanation(&self.own_lines(index));
        if !is_guide && !explains_file {
            let own_text = self.own_text(index);
            if is_one_entry {
                self.add(self.entry_for(heading, &caption), &group);
                return;
            }
            if !self.split_text(own_text.clone(), caption.kind, &inner)
                && self.is_own_text_an_entry(index, &caption)
            {
                let section = Heading { body: own_text, ..heading.clone() };
                self.add(self.entry_for(&section, &caption), &group);
            }
        }
        self.split_sections(&children, &inner);
    }

    /// Whether the heading at `index` is the title of the file, and not that of its first or only entry.
    fn is_file_title(&self, index: usize, caption: &Caption) -> bool {
        let headings = &self.outline.headings;
        if index > 0 || caption.date.is_some() || headings[0].level >= USUAL_LEVEL {
            return false;
        }
        let spans_file = headings[0].body.end == self.text.len();
        let is_numbered = caption.title.contains(|c: char| c.is_ascii_digit());
        if self.names[0].is_log_title() && !is_numbered {
            return spans_file || headings[0].level == 1;
        }
        spans_file && headings[0].level == 1 && !self.has_mostly_parts(0)
    }

    /// Whether the heading at `index` has subheadings, and they belong to one entry.
    fn keeps_subheadings(&self, index: usize, caption: &Caption) -> bool {
        let children = &self.children[index];
        let Some(first_child) = children.first() else { return false };
        if self.has_mostly_parts(index) {
            return true;
        }
        if self.recurring_part(children).is_some() || self.has_rule_below(index) {
            return false;
        }
        if self.is_part(*first_child) && caption.kind != CaptionKind::Topic {
            return true;
        }
        let looks_like_entry = |child: &usize| {
            Caption::parse(&self.outline.headings[*child].text).date.is_some()
                || lists::has_parts(&self.own_lines(*child))
                || self.has_mostly_parts(*child)
        };
        let is_usual_entry = caption.is_title() && self.outline.headings[index].level >= USUAL_LEVEL;
        (is_usual_entry || lists::has_parts(&self.own_lines(index))) && !children.iter().any(looks_like_entry)
    }

    /// Whether at least half of the subheadings of the heading at `index` are parts of one entry.
    fn has_mostly_parts(&self, index: usize) -> bool {
        let children = &self.children[index];
        let part_count = children.iter().filter(|child| self.is_part(**child)).count();
        part_count > 0
            && part_count * 2 >= children.len()
            && self.recurring_part(children).is_none()
            && !self.has_rule_below(index)
    }

    /// Whether the heading at `index` and the text before any subheading are an entry, if that text is no list of entries.
    fn is_own_text_an_entry(&self, index: usize, caption: &Caption) -> bool {
        let heading = &self.outline.headings[index];
        let own_text = self.own_text(index);
        let has_subheadings = own_text.end < heading.body.end;
        let has_text = visible_lines(&self.text[own_text]).into_iter().any(has_content);
        match caption.kind {
            CaptionKind::Group => heading.level == USUAL_LEVEL && has_text && !has_subheadings,
            CaptionKind::Statement => has_text || !has_subheadings,
            _ if has_subheadings => lists::has_parts(&self.own_lines(index)),
            _ => has_text || (caption.is_title() && heading.level == USUAL_LEVEL),
        }
    }

    /// Adds the entries in `range`, which stands under a heading of `kind`. False if it is no list of entries.
    fn split_text(&mut self, range: Range<usize>, kind: CaptionKind, group: &Group) -> bool {
        let top_lines = lists::top_lines(self.text, self.outline, range.clone(), &self.repeated);
        let entries = lists::split_entries(self.text, &top_lines, range.end, kind);
        let has_entries = !entries.is_empty();
        self.add(entries, group);
        has_entries
    }

    /// The section of `heading` as an entry. `None` if neither the heading nor the text gives a title.
    fn entry_for(&self, heading: &Heading, caption: &Caption) -> Option<Lesson> {
        if caption.is_title() {
            Some(section_entry(heading, &caption.title))
        } else {
            self.untitled_entry(heading)
        }
    }

    /// The section of `heading` as an entry that takes its title from its text.
    fn untitled_entry(&self, heading: &Heading) -> Option<Lesson> {
        let from_text = lists::entry_of_parts(self.text, heading.body.clone())?;
        Some(Lesson { date: from_text.date, ..section_entry(heading, &from_text.title) })
    }

    /// Adds `entries`, each with what it takes from its `group`.
    fn add(&mut self, entries: impl IntoIterator<Item = Lesson>, group: &Group) {
        for mut entry in entries {
            entry.date = entry.date.or(group.date);
            entry.status = entry.status.or_else(|| group.status.clone());
            entry.topic.clone_from(&group.topic);
            self.entries.push(entry);
        }
    }

    fn is_part(&self, index: usize) -> bool {
        let heading = &self.outline.headings[index].plain;
        // `Lesson: never push` is a title, and `Status: accepted` is a part.
        match heading.split_once(": ") {
            Some((label, _)) => Name::of(label).is_metadata(),
            None if self.names[index].is_part() => true,
            // A topic such as `Testing` recurs too, but its section has labelled parts of its own.
            None => self.repeated.contains(&self.names[index]) && !lists::has_parts(&self.own_lines(index)),
        }
    }

    /// Whether the text directly under the heading at `index` has a rule's lines.
    fn states_rule(&self, index: usize) -> bool {
        lines::of(&self.text[self.own_text(index)]).any(|line| looks_like_rule_line(line.text))
    }

    /// Whether a subheading of the heading at `index` is the title of a rule, which must stay an entry of its own.
    fn has_rule_below(&self, index: usize) -> bool {
        self.children[index].iter().any(|child| !self.is_part(*child) && self.states_rule(*child))
    }

    /// The range between the heading at `index` and the next heading of any level.
    fn own_text(&self, index: usize) -> Range<usize> {
        let headings = &self.outline.headings;
        let end = headings.get(index + 1).map_or(self.text.len(), |next| next.start);
        headings[index].body.start.min(end)..end
    }

    fn own_lines(&self, index: usize) -> Vec<TopLine<'a>> {
        lists::top_lines(self.text, self.outline, self.own_text(index), &self.repeated)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::draft::{LessonDraft, with_status};
    use super::super::parse_lessons;
    use crate::text::lines;

    /// Each layout, with the titles that it gives. A date stands before a title, `!` after a retired one, and `?` after
    /// one that is retired only as a decision.
    const LAYOUTS: [(&str, &str); 31] = [
        (
            "# Lessons\n## Conventions\n### Run black first\nx\n### Usage\n**Stops:** `a`\n",
            "Run black first|Usage",
        ),
        ("## Backend\n### Testing\n**Fix:** a\n## Frontend\n### Testing\n**Fix:** b\n", "Testing|Testing"),
        ("## Git\n### Context\nx\n### Never force push\n**Stops:** `git push -f`\n", "x|Never force push"),
        (
            "### Avoid utcnow (deprecated)\nx\n### Pin it\n**Status:** reverted the bump\n",
            "Avoid utcnow (deprecated)?|Pin it?",
        ),
        (
            "# Decision Log\n- Owner: Ann\n- Applies to: all of us\n\n| Decision |\n|---|\n| Use NATS. |\n",
            "Use NATS",
        ),
        ("# Learnings\n**Areas**: api | web | docs\n\n## Contributing\nOpen a pull request.\n", ""),
        ("# Lessons\nAdd an entry when:\n- the same mistake happens twice\n## Entries\n(none yet)\n", ""),
        ("## 2026-01-02 - [Cache the probe]\n**Learning:** x\n", "2026-01-02 Cache the probe"),
        (
            "# Lessons\n2025-05-18 - Log of updates made.\n## Testing\n_(none yet)_\n## Builds\nPin it.\n",
            "Builds",
        ),
        (
            "# Lessons\n## 2026-02-02: Cents drift\n### Problem\np\n### Odd rows\nx\n### Fix\nf\n",
            "2026-02-02 Cents drift",
        ),
        (
            "# Notes\n## Pin the image (2026-02-03, CI)\nx\n## Sort the keys first\ny\n",
            "2026-02-03 Pin the image|Sort the keys first",
        ),
        (
            "## 2026-02-02: Deploy day\n### Lesson 1: Warm up\nx\n### Lesson 2: Drain\ny\n",
            "2026-02-02 Lesson 1: Warm up|2026-02-02 Lesson 2: Drain",
        ),
        ("## Recent\n### March 5, 2026 — Retro\n#### One\nx\n#### Two\ny\n", "2026-03-05 Retro"),
        (
            "### Pin API version 2024-06-20\nx\n### [2026-01-02] - Template\n### [2026-01-03] -O2 breaks\n",
            "Pin API version 2024-06-20|2026-01-02 Template|2026-01-03 -O2 breaks",
        ),
        (
            "# Lessons\n## Parser\n- [hits: 2] **Tabs count as\n  four columns.** Always.\n  - nested\n- **Git:** sign every tag. Why.\n",
            "Tabs count as four columns|Git: sign every tag",
        ),
        (
            "# Lessons\nRead first.\n\n- 2026-06-24: Close every worker. It leaks.\n- None yet\n- [Other file](a.md) has more of them\n",
            "2026-06-24 Close every worker",
        ),
        (
            "## 2026-04-11\n- Check the README claims.\n- Keep the old provider.\n",
            "2026-04-11 Check the README claims|2026-04-11 Keep the old provider",
        ),
        ("## 2026-04-11\n- Mistake: Skipped the tests.\n- Rule: Run them all.\n", "2026-04-11 Run them all"),
        ("### Use uv\n- Run uv add here.\n- Never run pip here.\n", "Use uv"),
        ("### Use uv\n**Never** run pip.\n", "Use uv"),
        (
            "### Deploys\n- **Drain the pool first**\n- **Warm the cache after**\n\n**Applies:** always\n",
            "Deploys",
        ),
        (
            "# Lessons\n- **Date:** 2026-01-02\n- **Mistake:** Lost a row.\n\n- **Date:** 2026-01-03\n- **Mistake:** Lost a key.\n",
            "2026-01-02 Lost a row|2026-01-03 Lost a key",
        ),
        (
            "## [LRN-20260322-001] correction\n**Logged**: 2026-03-22T12:55:00Z\n**Status**: pending\n### Summary\nStay in scope.\n### Details\nx\n",
            "2026-03-22 Stay in scope",
        ),
        (
            "# Decision Log\n## Decision\n-\n## Rationale\n-\n## Decision\n[2025-05-18 16:12:00] - Keep one proxy.\n## Rationale\nx\n",
            "2025-05-18 Keep one proxy",
        ),
        (
            "# Decisions\n| Date | Decision | Status |\n|---|---|---|\n| 2026-01-02 | Use NATS. | Reverted |\n| 2026-01-03 | Use Kafka. | ok |\n",
            "2026-01-02 Use NATS?|2026-01-03 Use Kafka",
        ),
        (
            "# Decisions\n| Id | Title |\n|---|---|\n| 1 | Queues |\n\n## D-1: Queues\n### Status\nSuperseded\n### Decision\nx\n",
            "D-1: Queues!",
        ),
        (
            "# Decisions\n## ~~Use Redis~~\nx\n## Use NATS (superseded by D-3)\nx\n## Rejected\n### Use XML\nx\n",
            "~~Use Redis~~!|Use NATS (superseded by D-3)!|Use XML?",
        ),
        (
            "# Lessons\n## Deprecated APIs\n### Avoid utcnow\nx\n## Archive\n### Pin the image\nx\n",
            "Avoid utcnow|Pin the image",
        ),
        (
            "# Lessons\n## How to use\n- Add one after each fix.\n## Entry template\n### Short title\n**Rule:** x\n### YYYY-MM-DD - Title\nx\n### 2026-01-02 - Real\nx\n",
            "2026-01-02 Real",
        ),
        (
            "# Læring\n## Første\n### Årsag\nx\n### Løsning\ny\n## Anden\n### Årsag\nx\n### Løsning\ny\n",
            "Første|Anden",
        ),
        (
            "# Lessons\n## Sort the keys first\nx\n\n### [2026-01-02] Added later\ny\n### Typed by hand\nz\n",
            "Sort the keys first|2026-01-02 Added later|Typed by hand",
        ),
    ];

    fn summary(text: &str) -> String {
        let mut titles = Vec::new();
        for lesson in parse_lessons(text) {
            let date = lesson.date().map_or(String::new(), |date| format!("{date} "));
            let mark = if lesson.is_current() { "" } else { "!" };
            titles.push(format!(
                "{date}{}{mark}{}",
                lesson.title,
                if lesson.is_retired_as_decision { "?" } else { "" }
            ));
        }
        titles.join("|")
    }

    #[test]
    fn each_layout_gives_its_entries_with_any_line_ending() {
        for (text, titles) in LAYOUTS {
            for ending in ["\n", "\r\n", "\r"] {
                assert_eq!(summary(&lines::with_ending(text, ending)), titles, "{text}");
            }
        }
    }

    #[test]
    fn a_lesson_that_is_added_to_any_layout_is_read_back_beside_the_others() {
        let draft = LessonDraft {
            title: "Quote every path".into(),
            solution: "Do.\n\nAnd so.".into(),
            ..LessonDraft::default()
        };
        for (text, titles) in LAYOUTS {
            let addition = draft.render(jiff::civil::date(2026, 12, 1)).add_to(text);
            let added = addition.added.unwrap();
            assert!(
                added.is_current() && addition.text[added.range].ends_with("And so."),
                "{}",
                addition.text
            );
            assert_eq!(
                summary(&addition.text).replace("2026-12-01 Quote every path", "").trim_end_matches('|'),
                titles,
                "{}",
                addition.text
            );
        }
    }

    /// Notes made of the lines that any layout is made of.
    fn notes() -> impl Strategy<Value = String> {
        let line = "(#{1,4} (Lessons|Problem|Fix|Tests|Sort the keys first|2026-01-02|\\[2026-01-03\\] é|Template)|\
                    (- |1\\. |  )?(\\*\\*Rule:\\*\\* x|\\*\\*Pin the image\\.\\*\\*|2026-01-04: é b c|a b c\\.)|\
                    \\| Decision \\||```|---|%%|)";
        prop::collection::vec(line, 0..14).prop_map(|lines| lines.join("\n") + "\n")
    }

    proptest! {
        #![proptest_config(crate::seeded(3000))]
        #[test]
        fn no_text_is_in_two_entries(text in notes()) {
            let mut previous_end = 0;
            for lesson in parse_lessons(&text) {
                prop_assert!(previous_end <= lesson.range.start && lesson.range.start < lesson.range.end);
                prop_assert!(text.get(lesson.body()).is_some());
                previous_end = lesson.range.end;
            }
        }

        #[test]
        fn an_edit_to_one_entry_changes_no_other(text in notes(), choice: prop::sample::Index) {
            let others = |text: &str, edited: usize| {
                let mut entries: Vec<_> =
                    parse_lessons(text).into_iter().map(|lesson| (lesson.title, text[lesson.range].to_owned())).collect();
                entries.remove(edited);
                entries
            };
            let lessons = parse_lessons(&text);
            if !lessons.is_empty() {
                let index = choice.index(lessons.len());
                let range = lessons[index].range.clone();
                let reworded = text[range.clone()].replace("b c", "other words").replace("** x", "** more. And more");
                let mut edits = vec![lines::splice(&text, range, &reworded)];
                edits.extend(with_status(&text, &lessons[index], "retracted"));
                for edited in edits {
                    prop_assert_eq!(others(&edited, index), others(&text, index), "{}", edited);
                }
            }
        }
    }
}
