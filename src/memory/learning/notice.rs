//! Notices that a prompt may state a standing rule. Whether it does is for the model to judge.

use std::cmp::Reverse;

use xxhash_rust::xxh3::xxh3_64;

use super::cues::RuleCue;
use super::known::KnownStatements;
use super::sentences::{term_set_of, typed_sentences};
use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::memory::rules::rules_at;
use crate::memory::sources::Memory;
use crate::workspace::Call;

/// A sentence that sounds like a rule.
pub struct RuleNotice {
    /// The hash of the sentence, so that a session hears of it once.
    pub hash: u64,
    /// The kept rule that has the sentence's words, if there is one.
    pub kept_rule: Option<Memory>,
}

/// The notice for the sentence of the `typed` prompt that sounds most like a rule. `None` if none does.
pub fn notice_rule(call: &Call, typed: &str) -> Result<Option<RuleNotice>> {
    let sentences = typed_sentences(typed);
    let cues = sentences.iter().map(|sentence| (sentence.rule_cue(), sentence));
    let Some((RuleCue::Hint | RuleCue::Stated, sentence)) = cues.min_by_key(|(cue, _)| Reverse(*cue)) else {
        return Ok(None);
    };
    let view = call.view()?;
    let cue_clauses = sentence.clauses.iter().filter(|clause| sentence.rule_cue_of(clause) != RuleCue::None);
    let terms =
        term_set_of(&cue_clauses.map(|clause| sentence.text_of(clause)).collect::<Vec<_>>().join(" "));
    let kept_rule = rules_at(call, &Workplace::of_caller(call))?.into_iter().find(|rule| {
        let mut statements = KnownStatements::default();
        statements.add_memory(rule, view);
        statements.covers(&terms)
    });
    Ok(Some(RuleNotice { hash: xxh3_64(sentence.text.as_bytes()), kept_rule }))
}
