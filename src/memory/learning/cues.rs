//! Tells from cue words whether a clause gives an instruction, and whether that sounds like a standing rule.

use super::sentences::{Clause, Sentence};
use crate::text::{is_unspaced, list_has};

/// Words that state a rule when they start a clause or follow one of [`DIRECTIVE_WORDS`]. Elsewhere they describe, as in "it
/// is never called".
const RULE_WORDS: [&str; 4] = ["always", "never", "avoid", "remember"];
const DIRECTIVE_WORDS: &str = "we you should must please let's basically";
const RULE_PHRASES: &str = "from now on, going forward, in future, i told you, i prefer to, we prefer, stop using, we don't use, \
    we do not use, don't ever, do not ever, want to avoid, like to avoid, try to avoid, never want, always want, under no circumstances, for future reference, all future";
const RULE_OPENINGS: &str = "we use, we only use, prefer, only use, only ever, rule, as a rule, before each, before every, after each, after every";
const PROHIBITIONS: &str = "don't, dont, do not, no need to";
/// A prohibition with one of these verbs is usually meant to last.
const LASTING_VERBS: &str = "use, commit, push, edit, touch, modify, run, add, mention, mock";
/// These limit a prohibition to the moment.
const MOMENTARY_WORDS: &str = "yet, now, this, that, it, these, those, them, anything, today";
const HINT_PHRASES: &str = "every time you, each time, any time you, whenever you, whenever we, wherever, everywhere, keep in mind, \
    as possible, on purpose, our convention, the convention is, i prefer, to avoid, i said, to remember, not forget, don't forget, \
    in this repo, in this project, in this codebase";
/// Hints that count only outside a question.
const STATEMENT_PHRASES: &str =
    "we should, you should, should not, shouldn't, must, make sure, supposed to, better to";
const HINT_OPENINGS: &str =
    "use, stick to, follow, every, next time, by default, no more, we don't, we do not";
/// Phrases that are complaints about a forgotten rule, even in a question.
const REMINDERS: &str = "i thought we, i told you, didn't i, remember this, how many times";
const RULE_FILES: &str =
    "claude.md, agents.md, gemini.md, a rule, the rule, this rule, cursor rule, rules, memory, memories";
const FALSE_CUES: &str = "never mind, not always, don't always, don't worry, don't know, don't think, don't see, don't understand, \
    do not know, do not see, do you remember, \
    you're ready, every time i, make sure it, use the first, use the second, use option, prefer the, immer noch, toujours pas";
/// "Always", "never" and "from now on" in other languages.
const FOREIGN_WORDS: &str = "siempre, nunca, sempre, immer, nie, niemals, toujours, jamais, désormais, altijd, nooit, zawsze, nigdy, \
    asla, всегда, никогда";
const UNSPACED_CUES: [&str; 14] = [
    "永远",
    "总是",
    "始终",
    "以后",
    "不要",
    "记住",
    "必ず",
    "常に",
    "絶対",
    "しないで",
    "今後",
    "항상",
    "절대",
    "앞으로",
];

const REQUEST_OPENINGS: &str = "can you, could you, would you, will you, can we, could we, do we need, do you need, should we, \
    we need to, you need to, i want, i'd like, i would like";
/// The verbs with which an instruction to a coding assistant usually starts.
const IMPERATIVES: &str = "activate add amend answer apply ask be build bump call check clean commit confirm create delete deploy \
    document ensure explain format generate give include install keep link lint log make mark mention merge move name open \
    organise organize prefix publish pull push put read rebase record regenerate release remove rename reply respond review run \
    save search show sign skip sort split squash start stop store summarize sync talk tag tell test think translate update \
    validate verify wait walk work write";

/// How much a text sounds like a standing rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RuleCue {
    None,
    /// It may be one, or concern only the task at hand.
    Hint,
    /// It is worded as one.
    Stated,
}

impl Sentence<'_> {
    /// The strongest cue among the sentence's clauses.
    pub fn rule_cue(&self) -> RuleCue {
        self.clauses.iter().map(|clause| self.rule_cue_of(clause)).max().unwrap_or(RuleCue::None)
    }

    /// The cue in one of the sentence's clauses. A plain question states no rule.
    pub fn rule_cue_of(&self, clause: &Clause) -> RuleCue {
        if clause.has_any(REMINDERS) && !clause.has_any(RULE_PHRASES) {
            return RuleCue::Hint;
        }
        let is_request =
            self.clauses.iter().any(|clause| clause.starts_with_any("can you, could you, would you, can we"));
        if (self.is_question() && !is_request) || clause.has_any(FALSE_CUES) {
            return RuleCue::None;
        }
        let is_directive = |(before, after): (&str, &str)| {
            let is_past_tense = after.ends_with("ed") && !after.ends_with("eed") && after != "embed";
            let is_value = list_has("in on true", after);
            (before.is_empty() || list_has(DIRECTIVE_WORDS, before)) && !is_past_tense && !is_value
        };
        let is_prohibition = clause.starts_with_any(PROHIBITIONS);
        if RULE_WORDS.iter().any(|word| clause.neighbours_of(word).any(is_directive))
            || clause.has_any(RULE_PHRASES)
            || (clause.starts_with_any(RULE_OPENINGS) && !self.clauses[0].starts_with_any("if, when"))
            || (is_prohibition && forbids_for_good(clause))
        {
            return RuleCue::Stated;
        }
        let text = self.text_of(clause);
        let is_general = clause.has_any("should") && clause.has_any("all, any, every, only, keep");
        let is_hint = (is_prohibition && !clause.has_any("yet, anything"))
            || (clause.word(0) == "stop" && clause.word(1).ends_with("ing"))
            || clause.has_any(HINT_PHRASES)
            || clause.starts_with_any(HINT_OPENINGS)
            || (clause.has_any(RULE_FILES) && clause.has_any("add, update, write, put, note"))
            || (!self.is_question() && (is_general || clause.has_any(STATEMENT_PHRASES)))
            || clause.has_any(FOREIGN_WORDS)
            || (text.contains(is_unspaced) && UNSPACED_CUES.iter().any(|cue| text.contains(cue)));
        if is_hint { RuleCue::Hint } else { RuleCue::None }
    }

    /// The clauses that tell the assistant to do something, or not to.
    pub fn instructions(&self) -> Vec<&Clause> {
        let mut found = Vec::new();
        for clause in &self.clauses {
            // In a question, a verb gives an order only after a request, as in "can you test it and push?".
            let starts_with_verb =
                list_has(IMPERATIVES, clause.word(0)) || clause.starts_with_any(PROHIBITIONS);
            let is_order = starts_with_verb && !(self.is_question() && found.is_empty());
            if is_order
                || clause.starts_with_any(REQUEST_OPENINGS)
                || self.rule_cue_of(clause) != RuleCue::None
            {
                found.push(clause);
            }
        }
        found
    }
}

/// Whether the prohibition in `clause` is of a kind that outlasts the task.
fn forbids_for_good(clause: &Clause) -> bool {
    let verb = clause.word(if clause.word(0) == "do" { 2 } else { 1 });
    LASTING_VERBS.split(", ").any(|lasting| lasting == verb) && !clause.has_any(MOMENTARY_WORDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_told_from_a_hint_and_from_talk() {
        let cases = [
            (
                RuleCue::Stated,
                "no, we use uv here, never pip|From now on write tests first|please do not commit TODO.md",
            ),
            (RuleCue::Stated, "can you avoid mocks?|We should NEVER log keys|Don’t use default exports"),
            (
                RuleCue::Hint,
                "stop adding emojis|use the British spelling|add this to CLAUDE.md|nunca uses pip|以后都用中文",
            ),
            (
                RuleCue::None,
                "it is defined but never called|don't commit yet|never mind|should we always retry?|I don't know|ok, now run the tests",
            ),
        ];
        for (cue, texts) in cases {
            for text in texts.split('|') {
                assert_eq!(Sentence::parse(text).rule_cue(), cue, "{text}");
            }
        }
    }

    #[test]
    fn only_orders_and_requests_are_instructions() {
        let count = |text| Sentence::parse(text).instructions().len();
        assert_eq!(["commit and update the changelog", "can you test it and push?"].map(count), [2, 2]);
        assert_eq!(["the build is slow", "check failed, why?", "thanks"].map(count), [0, 0, 0]);
    }
}
