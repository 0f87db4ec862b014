//! Finds the command that a rule forbids, as a pattern for its `Stops` line.

use super::sentences::Sentence;
use crate::memory::rules::check_pattern;
use crate::text::list_has;

const NEGATIONS: &str = "never not don't dont avoid stop";
/// The words that may stand between a negation and its command.
const LINKING_WORDS: &str = "ever use using run running call calling do the plain";
/// The programs that are recognized without backticks.
const PROGRAMS: &str = "bun cargo conda curl docker gh git helm jest kubectl npm npx pip pip3 pipenv pnpm poetry pytest rm sudo \
    terraform uv wget yarn";
/// The words that may follow a command without limiting the rule to some cases.
const CLOSING_WORDS: &str = "again anymore command directly ever here please yourself";
/// These start a condition or an object, which a pattern cannot express.
const QUALIFIERS: &str =
    "after against as at before by except for from if in on or that to unless until when while with without";
/// These start with a qualifier, but limit nothing.
const GENERAL_OPENINGS: &str = "from now on, in this repo, in this project, in future";
const MAX_PLAIN_WORDS: usize = 4;

/// The pattern for each command that `rule` forbids without a condition.
pub(super) fn forbidden_commands(rule: &str) -> Vec<String> {
    let sentence = Sentence::parse(rule);
    let mut patterns = Vec::new();
    if sentence
        .clauses
        .iter()
        .any(|clause| list_has(QUALIFIERS, clause.word(0)) && !clause.has_any(GENERAL_OPENINGS))
    {
        return patterns;
    }
    for clause in &sentence.clauses {
        if let Some(pattern) = after_negation(sentence.text_of(clause)).and_then(leading_command)
            && check_pattern(&pattern).is_ok()
            && !patterns.contains(&pattern)
        {
            patterns.push(pattern);
        }
    }
    patterns
}

/// The part of `clause` after its first negation and the linking words, without closing punctuation.
fn after_negation(clause: &str) -> Option<&str> {
    let mut rest = clause.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
    let mut is_negated = false;
    let mut previous_word = String::new();
    loop {
        let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
        let word = word.trim_start_matches('(').to_lowercase().replace('’', "'");
        if is_negated && !list_has(LINKING_WORDS, &word) {
            return Some(rest);
        }
        is_negated |= list_has(NEGATIONS, &word) || (word == "of" && previous_word == "instead");
        previous_word = word;
        if after.is_empty() {
            return None;
        }
        rest = after.trim_start();
    }
}

/// The command that `text` consists of, apart from closing words.
fn leading_command(text: &str) -> Option<String> {
    let text = text.trim_end_matches(" in this repo").trim_end_matches(" in this project");
    if let Some((code, rest)) = text.strip_prefix('`').and_then(|quoted| quoted.split_once('`')) {
        // A single word in backticks is more often a name in the code than a program.
        let is_command = code.contains(' ') || list_has(PROGRAMS, code);
        let is_unconditional = rest.split_whitespace().all(|word| list_has(CLOSING_WORDS, word));
        return if is_command && is_unconditional { Some(code.to_owned()) } else { None };
    }
    let mut words: Vec<_> = text.split_whitespace().collect();
    while words.pop_if(|word| list_has(CLOSING_WORDS, word)).is_some() {}
    let is_command = list_has(PROGRAMS, words.first()?)
        && words.len() <= MAX_PLAIN_WORDS
        && !words.iter().any(|word| list_has(QUALIFIERS, word));
    if is_command { Some(words.join(" ")) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_is_forbidden_outright_becomes_a_pattern() {
        let cases: [(&str, &[&str]); 12] = [
            ("never use npm, instead use pnpm", &["npm"]),
            ("from now on, never use npm", &["npm"]),
            ("never git push, unless I ask", &[]),
            ("no, we use uv here, never pip", &["pip"]),
            ("Don't run git push --force again.", &["git push --force"]),
            ("always use `bun run test` instead of `bun test`", &["bun test"]),
            ("use pnpm, not npm, and never yarn!", &["npm", "yarn"]),
            ("never use `any`", &[]),
            ("never run npm install in the root", &[]),
            ("don't forget to run cargo fmt", &[]),
            ("always use uv", &[]),
            ("never run `make && deploy`", &[]),
        ];
        for (rule, patterns) in cases {
            assert_eq!(forbidden_commands(rule), patterns, "{rule}");
        }
    }
}
