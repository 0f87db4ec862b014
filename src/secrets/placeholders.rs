//! Tells what documentation writes in a secret's place from a real one.

/// A longer key could hold one of [`TELLING_WORDS`] by chance, and nobody types a placeholder of that length.
const LONGEST_PLACEHOLDER: usize = 120;
const TELLING_WORDS: [&str; 7] =
    ["example", "placeholder", "redacted", "changeme", "xxxxxx", "00000000", "yourapi"];
/// A password that holds one of these, and no digit, only names what belongs there.
const PASSWORD_WORDS: [&str; 8] = ["pass", "pwd", "secret", "token", "key", "your", "xxx", "changeit"];

/// Whether `key` has the shape of a key, but is filler or plain words.
pub fn stands_for_key(key: &str) -> bool {
    let has_random_part = key.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random);
    !has_random_part || (key.len() <= LONGEST_PLACEHOLDER && holds_any(key, &TELLING_WORDS))
}

/// Whether the password of `user` in a URL is a variable, filler, a default or a word for a password.
pub fn stands_for_password(password: &str, user: &str) -> bool {
    let has_digit = password.contains(|c: char| c.is_ascii_digit());
    let is_variable = password.starts_with(['{', '[', '('])
        || (password.starts_with('$') && !(has_digit && password.contains(char::is_lowercase)))
        || password.contains("${")
        || password == "%s";
    let is_name =
        !has_digit && (holds_any(password, &PASSWORD_WORDS) || !password.contains(char::is_lowercase));
    // In `host:8080?mail=a@b` the colon starts a port.
    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_digits.len() < password.len()
        && after_digits.starts_with(|c: char| !c.is_ascii() || "?#,;)]".contains(c));
    is_variable
        || is_name
        || is_port
        || password == user
        || password.len() < 4
        || holds_any(password, &TELLING_WORDS)
}

/// Whether a run of letters and digits is too long or too mixed to be a word.
fn is_random(run: &str) -> bool {
    let later_letters = || run.bytes().skip(1);
    let has_both_cases = later_letters().any(|byte| byte.is_ascii_uppercase())
        && later_letters().any(|byte| byte.is_ascii_lowercase());
    run.len() >= 20 || (run.len() >= 8 && (has_both_cases || run.bytes().any(|byte| byte.is_ascii_digit())))
}

fn holds_any(text: &str, words: &[&str]) -> bool {
    let lower = text.to_lowercase();
    words.iter().any(|word| lower.contains(word))
}
