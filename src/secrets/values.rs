//! Tells a real secret from what stands in its place: a placeholder, a variable, code or a word of prose.

/// A longer key could hold one of [`PLACEHOLDER_WORDS`] by chance, and nobody types a placeholder of that length.
const LONGEST_PLACEHOLDER: usize = 120;
const PLACEHOLDER_WORDS: [&str; 7] =
    ["example", "placeholder", "redacted", "changeme", "xxxxxx", "00000000", "yourapi"];
/// A value of plain words that holds one of these anywhere only says what belongs there.
const DESCRIBING_PARTS: [&str; 11] =
    ["pass", "pwd", "secret", "token", "apikey", "your", "xxx", "change", "dummy", "crypt", "string"];
/// So does one with one of these as a whole word. They are parts of other words too, as `key` is of `monkey`.
const DESCRIBING_WORDS: [&str; 19] = [
    "key",
    "test",
    "testing",
    "fake",
    "mock",
    "sample",
    "foo",
    "foobar",
    "valid",
    "invalid",
    "wrong",
    "some",
    "here",
    "todo",
    "hash",
    "hashed",
    "chars",
    "characters",
    "argon",
];
/// Well-known defaults, and what a schema, a setting or a sentence has after the word "password". A number may follow.
const COMMON_VALUES: [&str; 34] = [
    "admin",
    "administrator",
    "postgres",
    "mysql",
    "guest",
    "default",
    "false",
    "enabled",
    "disabled",
    "required",
    "optional",
    "hidden",
    "masked",
    "empty",
    "unset",
    "undefined",
    "unknown",
    "missing",
    "value",
    "prompt",
    "stdin",
    "argon",
    "pbkdf",
    "base",
    "sha",
    "aes",
    "rsa",
    "utf",
    "oauth",
    "uint",
    "int",
    "varchar",
    "abc",
    "user",
];
/// How a reference to a stored secret starts, or the hash of a password.
const REFERENCE_STARTS: [&str; 13] = [
    "./", "../", "~/", "arn:", "env:", "vault:", "enc[", "enc(", "pbkdf2", "sha256:", "$2b$", "$argon", "$6$",
];
const MIN_PASSWORD_CHARS: usize = 6;
const MIN_KEY_CHARS: usize = 8;

/// How sure it is that a literal value follows a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It may be any next word, as in `the token is …`.
    Mentioned,
    /// It may be code or prose, as in `password: …`.
    Assigned,
    /// It is a string, which may be a message or a label, as in `"password": "…"`.
    Quoted,
    /// It can only be the value, as in `PGPASSWORD=…` or `?token=…`.
    Literal,
}

impl Certainty {
    /// The certainty once the value turns out to stand in quotes.
    pub fn when_quoted(self) -> Self {
        if self == Self::Assigned { Self::Quoted } else { self }
    }
}

/// Whether `key`, which has the shape of an issuer's, is more than filler or plain words.
pub fn is_shaped_key(key: &str) -> bool {
    let is_no_word = |run: &str| {
        let later_letters = || run.bytes().skip(1);
        let has_both_cases = later_letters().any(|byte| byte.is_ascii_uppercase())
            && later_letters().any(|byte| byte.is_ascii_lowercase());
        run.len() >= 20 || (run.len() >= MIN_KEY_CHARS && (has_both_cases || has_digit(run)))
    };
    key.split(|c: char| !c.is_ascii_alphanumeric()).any(is_no_word) && !has_placeholder_word(key)
}

/// Whether the `password` of `user`, in a URL or a command, is a real one.
pub fn is_login_password(password: &str, user: &str) -> bool {
    let is_name =
        !has_digit(password) && (describes_a_secret(password) || !password.contains(char::is_lowercase));
    // In `host:8080?mail=a@b` the colon starts a port.
    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_digits.len() < password.len()
        && after_digits.starts_with(|c: char| !c.is_ascii() || "?#,;)]".contains(c));
    let is_placeholder = is_name || password == user || password.len() < 4 || has_placeholder_word(password);
    !is_placeholder && !is_port && !is_reference(password)
}

/// Whether `value`, which is named as a password, is a real one.
pub fn is_password(value: &str, certainty: Certainty) -> bool {
    if value.chars().count() < MIN_PASSWORD_CHARS || stands_for_value(value) {
        return false;
    }
    if value.contains(char::is_whitespace) {
        return certainty == Certainty::Literal && !describes_a_secret(value);
    }
    if looks_random(value) {
        return certainty > Certainty::Mentioned || !is_id_or_regex(value);
    }
    if is_filler(value) {
        return false;
    }
    let has_letter = value.contains(char::is_alphabetic);
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '+']);
    match certainty {
        Certainty::Mentioned => false,
        Certainty::Assigned => {
            has_letter && (has_symbol || (has_digit(value) && !describes_a_secret(value))) && !is_code(value)
        }
        Certainty::Quoted => has_digit(value) || has_symbol || is_chosen_phrase(value),
        Certainty::Literal => has_digit(value) || !is_call(value),
    }
}

/// Whether `value`, which is named as a key or a token, is a real one.
pub fn is_named_key(value: &str, certainty: Certainty) -> bool {
    if value.len() < MIN_KEY_CHARS || stands_for_value(value) || value.contains(char::is_whitespace) {
        return false;
    }
    if looks_random(value) {
        return certainty > Certainty::Mentioned || !is_id_or_regex(value);
    }
    let is_mixed = has_digit(value) && value.contains(char::is_lowercase);
    certainty == Certainty::Literal && is_mixed && !is_filler(value) && !is_code(value)
}

/// Whether `value` is a real key even if its name leaves that in doubt.
pub fn is_long_random_key(value: &str) -> bool {
    let is_one_token = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    value.len() >= 24
        && is_one_token
        && average_piece_length(value) < 3.0
        && is_named_key(value, Certainty::Mentioned)
}

/// The words and numbers of an identifier: `getHTTPToken_v2` has `get`, `HTTP`, `Token`, `v` and `2`.
pub fn pieces(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut characters = rest.char_indices().peekable();
        let (_, mut previous) = characters.next()?;
        let mut end = rest.len();
        while let Some((at, c)) = characters.next() {
            let is_before_lower_case = characters.peek().is_some_and(|(_, next)| next.is_lowercase());
            let starts_word = c.is_uppercase() && (previous.is_lowercase() || is_before_lower_case);
            if !c.is_alphanumeric() || c.is_numeric() != previous.is_numeric() || starts_word {
                end = at;
                break;
            }
            previous = c;
        }
        let piece;
        (piece, rest) = rest.split_at(end);
        Some(piece)
    })
}

/// Whether a program made `value`, or some run of letters and digits in it. An identifier is made of words.
fn looks_random(value: &str) -> bool {
    let is_uuid = value.len() >= 32 && is_id(value);
    // Symbols cut a generated password into runs that are too short to judge.
    let has_both_cases = value.contains(char::is_lowercase) && value.contains(char::is_uppercase);
    let is_scrambled = value.len() >= 10 && has_both_cases && average_piece_length(value) < 2.2;
    let symbols = value.matches(['!', '@', '#', '$', '%', '^', '&', '*', '+']).count();
    let is_peppered =
        value.len() >= 20 && has_digit(value) && symbols >= 2 && average_piece_length(value) < 3.0;
    is_uuid
        || is_scrambled
        || is_peppered
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_run)
}

fn is_random_run(run: &str) -> bool {
    if run.len() < MIN_KEY_CHARS {
        return false;
    }
    let numbers = pieces(run).filter(|piece| has_digit(piece)).count();
    let is_no_word = |piece: &str| {
        let mut consonants = piece.split(['a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U', 'Y']);
        !has_digit(piece) && (piece.len() >= 24 || consonants.any(|cluster| cluster.len() >= 7))
    };
    let is_choppy = pieces(run).count() >= 4 && average_piece_length(run) < 3.0;
    is_choppy || pieces(run).any(is_no_word) || (run.len() >= 12 && (numbers >= 2 || is_id(run)))
}

fn average_piece_length(value: &str) -> f64 {
    pieces(value).map(str::len).sum::<usize>() as f64 / pieces(value).count() as f64
}

/// Whether it is something else that looks random, and may well follow a word like "token".
fn is_id_or_regex(value: &str) -> bool {
    is_id(value) || value.contains('\\')
}

/// Whether it is a hash or a UUID.
fn is_id(value: &str) -> bool {
    let digits = value.strip_prefix("0x").unwrap_or(value);
    digits.contains(char::is_alphabetic)
        && has_digit(digits)
        && digits.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// Whether it is a placeholder, a variable, a path or a URL.
fn stands_for_value(value: &str) -> bool {
    let is_file = value.contains(['/', '\\'])
        && value.contains('.')
        && value.chars().all(|c| c.is_alphanumeric() || "/\\._-:$~".contains(c));
    let is_path = is_file || (value.starts_with('/') && !looks_random(value));
    let is_elided = value.contains("...") || value.contains('…') || value.contains("***");
    is_path || is_elided || value.contains("://") || is_reference(value) || has_placeholder_word(value)
}

fn is_reference(value: &str) -> bool {
    let is_shell_variable = value.strip_prefix('$').is_some_and(|name| {
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
        is_name
            && !(has_digit(name) && name.contains(char::is_lowercase) && name.contains(char::is_uppercase))
    });
    let is_percent_variable =
        value.starts_with('%') && (value.ends_with(['%', 's']) || value.starts_with("%("));
    let has_start =
        |start: &&str| value.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    let is_bracketed =
        value.starts_with(['<', '[', '{', '(']) && (value.contains(['"', '\'', ' ']) || !looks_random(value));
    is_shell_variable
        || is_bracketed
        || is_percent_variable
        || ["${", "{{", "#{"].iter().any(|opening| value.contains(opening))
        || value.starts_with("$(")
        || REFERENCE_STARTS.iter().any(has_start)
}

/// Whether it is what examples and tests use, such as `secure_password123`, `admin` or `123456`.
fn is_filler(value: &str) -> bool {
    let words = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &value[words.len()..];
    let is_dull_number =
        number.len() == 1 || "1234567890".starts_with(number) || number.bytes().all(|digit| digit == b'0');
    let is_plain = words.chars().all(|c| c.is_alphabetic() || "_-.".contains(c));
    let is_common = COMMON_VALUES.contains(&words.trim_end_matches(['-', '_']).to_lowercase().as_str());
    let has_one_character = value.chars().all(|c| value.starts_with(c));
    has_one_character
        || is_common
        || (is_plain && is_dull_number && (words.is_empty() || describes_a_secret(words)))
}

/// Whether it is lower-case words, as in `correct-horse-battery`. A label has a capital, and a field's name has `_` or `.`.
fn is_chosen_phrase(value: &str) -> bool {
    value.len() >= MIN_KEY_CHARS && value.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

fn is_code(value: &str) -> bool {
    let is_identifier = value.chars().all(|c| c.is_alphanumeric() || "._?".contains(c));
    let ends_in_number = pieces(value).last().is_some_and(|last| last.len() >= 2 && has_digit(last));
    let is_member = is_identifier && (value.contains('.') || (value.contains('_') && !ends_in_number));
    let is_quantity = value.starts_with(|c: char| c.is_ascii_digit()) && value.contains(['-', '+']);
    is_call(value)
        || is_member
        || is_quantity
        || value.contains("::")
        || value.contains("->")
        || value.starts_with(['&', '*', '!', '@'])
}

fn is_call(value: &str) -> bool {
    value.contains(['(', '[', '<', '{'])
}

fn describes_a_secret(value: &str) -> bool {
    holds_any(value, &DESCRIBING_PARTS)
        || pieces(value).any(|word| DESCRIBING_WORDS.contains(&word.to_lowercase().as_str()))
}

fn has_placeholder_word(value: &str) -> bool {
    value.len() <= LONGEST_PLACEHOLDER && holds_any(value, &PLACEHOLDER_WORDS)
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn holds_any(text: &str, words: &[&str]) -> bool {
    let lower = text.to_lowercase();
    words.iter().any(|word| lower.contains(word))
}
