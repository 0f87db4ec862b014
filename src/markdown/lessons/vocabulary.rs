//! The stock words by which a heading or a label is known as a part of an entry, a group of entries, or a file's own
//! instructions. A name is stock only if all of its words are, so `Error handling` is a title and `Error message` is not.

use crate::markdown::is_placeholder;
use crate::text::{is_unspaced, list_has};

/// The words in the names of an entry's parts, in the singular.
const PART_WORDS: &str = "action actual added affected after alternative analysis applie applied apply approach area \
    attempt author avoid background before behavior behaviour benefit branch branche bug cause caused change choice chosen \
    code con consequence considered context correct correction date decided decider decision description detail detection \
    diagnosi did didn discovery do driver error evidence example expected failed failure file final finding fix fixe fixed \
    follow future goal gotcha guidance happened heuristic how impact implementation implemented implication insight instead \
    investigation issue key learned learning learnt lesson link logged made matter message metadata mistake mode motivation \
    negative next non note now observation observed open option outcome owner pattern positive prevent prevention priority \
    pro problem proposal proposed question rationale reason reasoning recommendation reference rejected related resolution \
    result review right risk root rule scenario scope severity signal situation solution source statement statu step stop \
    suggested summary symptom tag takeaway task time title trade tradeoff off tried trigger up verification went what when \
    where why work workaround worked wrong \
    causa consecuencia contexto decisión estado fecha lección problema regla solución \
    datum entscheidung fehler konsequenzen kontext korrektur lösung regel ursache \
    conséquence contexte décision problème statut 决策 原因 教训 现象 背景 解决 解决方案 问题";
/// The words that name a collection of entries, or the order in it.
const GROUP_WORDS: &str = "accepted active adr all architectural architecture archive correction current decided \
    decision entrie entry first general gotcha history item key last latest learned learning learnt lesson log made misc \
    mistake most newest note oldest other past pattern pitfall project recent record rule session";
/// The words that tie other words together.
const FILLER_WORDS: &str = "a an and for i in is it of on or s t the this to was we";
/// A first heading with one of these words is the title of a file of many entries.
const LOG_WORDS: &str = "adr decision gotcha journal learned learning lesson log memory mistake pitfall";
/// The names of the sections that explain the file, or lead to other places.
const GUIDE_NAMES: &str = "about|about this file|content|contributing|convention|format|getting started|index|instruction|introduction|\
    license|last updated|legend|maintenance|\
    open question|overview|purpose|quick index|related document|see also|table of content|toc|updated|usage";
/// The names of the parts that state what an entry is about, best first.
const TITLE_PARTS: [&str; 7] = ["title", "summary", "decision", "lesson", "learning", "rule", "mistake"];
/// The names of the parts that say nothing of an entry's subject.
const METADATA_PARTS: &str = "applie area author date decider file link logged metadata owner priority reference related severity source statu tag time";
/// The words in the names of the parts that say what to do.
const ADVICE_WORDS: &str = "action correction decision fix fixe instead lesson outcome prevention resolution rule solution takeaway workaround";
/// The most words in a stock name.
const MAX_NAME_WORDS: usize = 6;

/// A heading or a label, reduced to lower-case words in the singular.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Name(Vec<String>);

impl Name {
    /// The words of `text`, without a number before them or a remark in parentheses after them.
    pub fn of(text: &str) -> Self {
        let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
        let text = text.split(['(', '（']).next().unwrap_or_default();
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(words.take(MAX_NAME_WORDS + 1).map(singular).collect())
    }

    /// Whether this names a part of an entry, such as `Root cause`.
    pub fn is_part(&self) -> bool {
        self.has_only(&[PART_WORDS, FILLER_WORDS]) && self.has_any(PART_WORDS)
    }

    /// Whether this names a group and nothing in particular, such as `Recent lessons`.
    pub fn is_group(&self) -> bool {
        self.has_only(&[GROUP_WORDS, FILLER_WORDS])
    }

    /// Whether this could be the title of a file of many entries.
    pub fn is_log_title(&self) -> bool {
        self.has_any(LOG_WORDS)
    }

    /// Whether this names a template, an index or the file's instructions.
    pub fn is_guide(&self) -> bool {
        let phrase = self.0.join(" ");
        GUIDE_NAMES.split('|').any(|name| name == phrase) || self.is_template()
    }

    /// Whether this names a section that shows how to write an entry, so that its subsections are examples.
    pub fn is_template(&self) -> bool {
        const TEMPLATE_WORDS: &str = "format schema template";
        let phrase = self.0.join(" ");
        let is_how_to = ["how to use", "how to add", "how this file", "example entry"]
            .iter()
            .any(|start| phrase.starts_with(start))
            && self.has_only(&[GROUP_WORDS, FILLER_WORDS, "add example file how use work"]);
        // Alone, these two words may be the topic of real lessons.
        let is_topic = phrase == "format" || phrase == "schema";
        is_how_to
            || (!is_topic
                && self.has_any(TEMPLATE_WORDS)
                && self.has_only(&[TEMPLATE_WORDS, GROUP_WORDS, FILLER_WORDS, "future new"]))
    }

    /// Whether this is only an entry's number, such as `Lesson 3` or `D-012`.
    pub fn is_serial_number(&self) -> bool {
        let is_number = |word: &String| word.contains(|c: char| c.is_ascii_digit());
        match &self.0[..] {
            [word] => is_number(word) && word.len() <= 5,
            [prefix, number] => {
                (prefix.len() <= 3 || list_has(GROUP_WORDS, prefix)) && number.parse::<u32>().is_ok()
            }
            _ => false,
        }
    }

    /// Whether this names a part such as `Date` or `Priority`.
    pub fn is_metadata(&self) -> bool {
        self.has_only(&[METADATA_PARTS])
    }

    /// Whether this names the part with an entry's date.
    pub fn is_date(&self) -> bool {
        self.has_only(&["date datum fecha logged"])
    }

    /// Whether this names a part that says what to do.
    pub fn is_advice(&self) -> bool {
        self.has_any(ADVICE_WORDS)
    }

    /// How well a part with this name serves as a title, where 0 is best. `None` if it is no better than any other.
    pub fn title_rank(&self) -> Option<usize> {
        TITLE_PARTS.iter().position(|part| self.0.last().is_some_and(|word| word == part))
    }

    fn has_only(&self, lists: &[&str]) -> bool {
        (1..=MAX_NAME_WORDS).contains(&self.0.len())
            && self.0.iter().all(|word| lists.iter().any(|list| list_has(list, word)))
    }

    fn has_any(&self, list: &str) -> bool {
        self.0.iter().any(|word| list_has(list, word))
    }
}

/// `word` in lower case, and without a final `s`. The lists are spelt the same way, so `status` is `statu`.
fn singular(word: &str) -> String {
    let mut word = word.to_lowercase();
    if word.len() > 3 && word.ends_with('s') {
        word.pop();
    }
    word
}

/// The number of words in `text`. In a script without spaces, two characters count as a word.
pub(super) fn word_count(text: &str) -> usize {
    let words = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
    words.count().max(text.matches(is_unspaced).count() / 2)
}

/// Whether `title` is a template's blank, such as `[Date] - [Short title]`.
pub(super) fn is_blank_to_fill(title: &str) -> bool {
    const BLANK_WORDS: &str = "brief category date decision description descriptive here lesson n name nnn nnnn of short \
        summary the title topic xxx xxxx adr";
    let name = Name::of(title);
    let outside_code: String = title.split('`').step_by(2).collect();
    let has_date_pattern =
        title.trim_start_matches(['[', '(', '*', ' ']).starts_with("YYYY-") || title.contains("[Date");
    has_date_pattern
        || (name.has_only(&[BLANK_WORDS]) && (name.has_any("title") || title.contains(['[', '<', '{'])))
        || (is_placeholder(&outside_code) && word_count(title) <= 3)
}

/// Whether `line` says more than that its section is empty, as `_(none yet)_` does.
pub(super) fn has_content(line: &str) -> bool {
    let words = line.trim_matches(|c: char| !c.is_alphanumeric());
    let says_empty = ["none yet", "nothing yet", "no entries yet", "no lessons yet"]
        .iter()
        .any(|phrase| words.get(..phrase.len()).is_some_and(|start| start.eq_ignore_ascii_case(phrase)));
    !words.is_empty() && !says_empty
}
