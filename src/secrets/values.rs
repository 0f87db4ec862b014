//! Distinguishes a real secret from what may appear instead of one: a placeholder, a variable, code or a word of prose.

/// A longer key could hold one of [`PLACEHOLDER_WORDS`] by chance, and nobody types a placeholder of that length.
const MAX_PLACEHOLDER_BYTES: usize = 120;
const PLACEHOLDER_WORDS: [&str; 7] =
    ["example", "placeholder", "redacted", "changeme", "xxxxxx", "00000000", "yourapi"];
/// A value of plain words that contains one of these only describes the secret that belongs there.
const DESCRIBING_SUBSTRINGS: [&str; 11] =
    ["pass", "pwd", "secret", "token", "apikey", "your", "xxx", "change", "dummy", "crypt", "string"];
/// Words that likewise describe a secret, but only as whole words, since `key` is also part of `monkey`.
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
/// The prefixes of references to stored secrets, and of password hashes.
const REFERENCE_PREFIXES: [&str; 13] = [
    "./", "../", "~/", "arn:", "env:", "vault:", "enc[", "enc(", "pbkdf2", "sha256:", "$2b$", "$argon", "$6$",
];
const MIN_PASSWORD_CHARS: usize = 6;
const MIN_KEY_CHARS: usize = 8;
const MIN_LOGIN_PASSWORD_BYTES: usize = 4;
/// A key after an ambiguous name must be at least this long.
const MIN_AMBIGUOUS_KEY_BYTES: usize = 24;
/// Split like an identifier, random text has shorter parts than this on average, and words have longer ones.
const RANDOM_PART_LENGTH: f64 = 3.0;

/// How certain it is that a literal value follows a name, from least to most certain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Any word may follow, as in `the token is …`.
    Mentioned,
    /// Code or prose may follow, as in `password: …`.
    Assigned,
    /// A string follows, which may be a message or a label, as in `"password": "…"`.
    Quoted,
    /// Only the value can follow, as in `PGPASSWORD=…` or `?token=…`.
    Literal,
}

impl Certainty {
    /// The certainty once the value turns out to be in quotes.
    pub fn when_quoted(self) -> Self {
        if self == Self::Assigned { Self::Quoted } else { self }
    }
}

/// Whether `key`, which matches an issuer's format, is real: it has no placeholder word, and some run of letters and
/// digits in it is not a plain word.
pub fn is_real_formatted_key(key: &str) -> bool {
    const TOO_LONG_FOR_A_WORD: usize = 20;

    let is_not_a_word = |run: &str| {
        let after_initial = || run.bytes().skip(1);
        let has_mixed_case = after_initial().any(|byte| byte.is_ascii_uppercase())
            && after_initial().any(|byte| byte.is_ascii_lowercase());
        run.len() >= TOO_LONG_FOR_A_WORD || (run.len() >= MIN_KEY_CHARS && (has_mixed_case || has_digit(run)))
    };
    key.split(|c: char| !c.is_ascii_alphanumeric()).any(is_not_a_word) && !has_placeholder_word(key)
}

/// Whether the `password` of `user`, in a URL or a command, is real, and not a placeholder, a port or a variable.
pub fn is_real_login_password(password: &str, user: &str) -> bool {
    // Without a digit, a value like `your_password` or `DB_PASS` is taken for a name.
    let is_variable_name =
        !has_digit(password) && (describes_a_secret(password) || !password.contains(char::is_lowercase));
    // In `host:8080?mail=a@b` the colon starts a port.
    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_digits.len() < password.len()
        && after_digits.starts_with(|c: char| !c.is_ascii() || "?#,;)]".contains(c));
    let is_placeholder = is_variable_name
        || password == user
        || password.len() < MIN_LOGIN_PASSWORD_BYTES
        || has_placeholder_word(password);
    !is_placeholder && !is_port && !is_reference(password)
}

/// Whether `value`, which follows a password's name, is a real password. The lower the `certainty` that a literal value
/// follows the name, the more `value` must look like one.
pub fn is_real_password(value: &str, certainty: Certainty) -> bool {
    if value.chars().count() < MIN_PASSWORD_CHARS || is_stand_in(value) {
        return false;
    }
    // Several words are prose, unless nothing but the value can follow the name.
    if value.contains(char::is_whitespace) {
        return certainty == Certainty::Literal && !describes_a_secret(value);
    }
    if looks_random(value) {
        return certainty > Certainty::Mentioned || !is_hex_id_or_regex(value);
    }
    if is_example_value(value) {
        return false;
    }
    let has_letter = value.contains(char::is_alphabetic);
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '+']);
    match certainty {
        Certainty::Mentioned => false,
        Certainty::Assigned => {
            has_letter
                && (has_symbol || (has_digit(value) && !describes_a_secret(value)))
                && !looks_like_code(value)
        }
        Certainty::Quoted => has_digit(value) || has_symbol || is_passphrase(value),
        Certainty::Literal => has_digit(value) || !has_opening_bracket(value),
    }
}

/// Whether `value`, which follows the name of a key or a token, is a real key. The value must look random. At
/// [`Certainty::Literal`] it is enough to have a digit and a lower-case letter, unless it is an example or code.
pub fn is_real_named_key(value: &str, certainty: Certainty) -> bool {
    if value.len() < MIN_KEY_CHARS || is_stand_in(value) || value.contains(char::is_whitespace) {
        return false;
    }
    if looks_random(value) {
        return certainty > Certainty::Mentioned || !is_hex_id_or_regex(value);
    }
    let has_digit_and_lowercase = has_digit(value) && value.contains(char::is_lowercase);
    certainty == Certainty::Literal
        && has_digit_and_lowercase
        && !is_example_value(value)
        && !looks_like_code(value)
}

/// Whether `value` is long and random enough to be a key, even after a name that may not be a secret's.
pub fn is_long_random_key(value: &str) -> bool {
    let is_one_token = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    value.len() >= MIN_AMBIGUOUS_KEY_BYTES
        && is_one_token
        && average_part_length(value) < RANDOM_PART_LENGTH
        && is_real_named_key(value, Certainty::Mentioned)
}

/// The words and numbers of an identifier: `getHTTPToken_v2` has `get`, `HTTP`, `Token`, `v` and `2`.
pub fn identifier_parts(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (part, after_part) = rest.split_at(first_part_length(rest)?);
        rest = after_part;
        Some(part)
    })
}

/// The length of the first word or number of `identifier`, which ends at a separator, at a change between letters and
/// digits, or at a capital that starts a new word. `None` if `identifier` is empty.
fn first_part_length(identifier: &str) -> Option<usize> {
    let mut characters = identifier.char_indices().peekable();
    let (_, mut previous) = characters.next()?;
    while let Some((at, c)) = characters.next() {
        let is_before_lowercase = characters.peek().is_some_and(|(_, next)| next.is_lowercase());
        let starts_word = c.is_uppercase() && (previous.is_lowercase() || is_before_lowercase);
        if !c.is_alphanumeric() || c.is_numeric() != previous.is_numeric() || starts_word {
            return Some(at);
        }
        previous = c;
    }
    Some(identifier.len())
}

/// Whether `value`, or some run of letters and digits in it, looks generated. The main sign is that it splits into very
/// short parts, where an identifier splits into words.
fn looks_random(value: &str) -> bool {
    let is_uuid = value.len() >= 32 && is_hex_id(value);
    // Symbols cut a generated password into runs that are too short to judge, so the whole is judged too.
    let has_both_cases = value.contains(char::is_lowercase) && value.contains(char::is_uppercase);
    let is_scrambled = value.len() >= 10 && has_both_cases && average_part_length(value) < 2.2;
    let symbols = value.matches(['!', '@', '#', '$', '%', '^', '&', '*', '+']).count();
    let is_dense_with_symbols = value.len() >= 20
        && has_digit(value)
        && symbols >= 2
        && average_part_length(value) < RANDOM_PART_LENGTH;
    is_uuid
        || is_scrambled
        || is_dense_with_symbols
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_run)
}

/// Whether a `run` of ASCII letters and digits looks generated: it splits into many short parts, has a part that cannot
/// be a word, or is long and has several numbers or is hexadecimal.
fn is_random_run(run: &str) -> bool {
    const VOWELS: [char; 12] = ['a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U', 'Y'];
    const TOO_LONG_FOR_A_WORD: usize = 24;
    const TOO_MANY_CONSONANTS: usize = 7;

    if run.len() < MIN_KEY_CHARS {
        return false;
    }
    let cannot_be_word = |part: &str| {
        let mut consonant_clusters = part.split(VOWELS);
        !has_digit(part)
            && (part.len() >= TOO_LONG_FOR_A_WORD
                || consonant_clusters.any(|cluster| cluster.len() >= TOO_MANY_CONSONANTS))
    };
    let has_many_short_parts =
        identifier_parts(run).count() >= 4 && average_part_length(run) < RANDOM_PART_LENGTH;
    let has_several_numbers = identifier_parts(run).filter(|part| has_digit(part)).count() >= 2;
    let is_long = run.len() >= 12;
    has_many_short_parts
        || identifier_parts(run).any(cannot_be_word)
        || (is_long && (has_several_numbers || is_hex_id(run)))
}

/// The mean length in bytes of the [`identifier_parts`] of `value`.
fn average_part_length(value: &str) -> f64 {
    identifier_parts(value).map(str::len).sum::<usize>() as f64 / identifier_parts(value).count() as f64
}

/// Whether `value` is a hash, a UUID or a regex. These look random too, and may well follow a word like "token".
fn is_hex_id_or_regex(value: &str) -> bool {
    is_hex_id(value) || value.contains('\\')
}

/// Whether `value` is hexadecimal with both letters and digits, like a hash or a UUID.
fn is_hex_id(value: &str) -> bool {
    let digits = value.strip_prefix("0x").unwrap_or(value);
    digits.contains(char::is_alphabetic)
        && has_digit(digits)
        && digits.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// Whether `value` only stands in for a secret: a placeholder, an elided value, a variable, a path or a URL.
fn is_stand_in(value: &str) -> bool {
    let is_file = value.contains(['/', '\\'])
        && value.contains('.')
        && value.chars().all(|c| c.is_alphanumeric() || "/\\._-:$~".contains(c));
    let is_path = is_file || (value.starts_with('/') && !looks_random(value));
    let is_elided = value.contains("...") || value.contains('…') || value.contains("***");
    is_path || is_elided || value.contains("://") || is_reference(value) || has_placeholder_word(value)
}

/// Whether `value` refers to a secret that is kept elsewhere: a variable, a template field such as `<password>` or `{{
/// key }}`, a command substitution, or something with one of the [`REFERENCE_PREFIXES`].
fn is_reference(value: &str) -> bool {
    // This covers `%NAME%` on Windows, and the format fields `%s` and `%(name)s`.
    let is_percent_variable =
        value.starts_with('%') && (value.ends_with(['%', 's']) || value.starts_with("%("));
    let is_bracketed =
        value.starts_with(['<', '[', '{', '(']) && (value.contains(['"', '\'', ' ']) || !looks_random(value));
    let has_interpolation = ["${", "{{", "#{"].iter().any(|opening| value.contains(opening));
    let has_prefix =
        |prefix: &&str| value.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    is_shell_variable(value)
        || is_bracketed
        || is_percent_variable
        || has_interpolation
        || value.starts_with("$(")
        || REFERENCE_PREFIXES.iter().any(has_prefix)
}

/// Whether `value` is `$` and a variable's name. A name that mixes digits, lower case and upper case is taken for a
/// password instead.
fn is_shell_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else { return false };
    let is_valid_name = name.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
    let looks_generated =
        has_digit(name) && name.contains(char::is_lowercase) && name.contains(char::is_uppercase);
    is_valid_name && !looks_generated
}

/// Whether `value` is of the kind that examples and tests use, such as `secure_password123`, `admin` or `123456`.
fn is_example_value(value: &str) -> bool {
    let words = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &value[words.len()..];
    // A missing number counts as trivial too, since the empty string is a prefix of any other.
    let is_trivial_number =
        number.len() == 1 || "1234567890".starts_with(number) || number.bytes().all(|digit| digit == b'0');
    let is_plain = words.chars().all(|c| c.is_alphabetic() || "_-.".contains(c));
    let is_common = COMMON_VALUES.contains(&words.trim_end_matches(['-', '_']).to_lowercase().as_str());
    let repeats_one_character = value.chars().all(|c| value.starts_with(c));
    repeats_one_character
        || is_common
        || (is_plain && is_trivial_number && (words.is_empty() || describes_a_secret(words)))
}

/// Whether `value` consists of lower-case words, as in `correct-horse-battery`. This excludes labels, which have a
/// capital, and field names, which have a `_` or a `.`.
fn is_passphrase(value: &str) -> bool {
    value.len() >= MIN_KEY_CHARS && value.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

/// Whether `value` looks like an expression, such as a call, a field, a path or a reference, or like a quantity.
fn looks_like_code(value: &str) -> bool {
    let is_identifier = value.chars().all(|c| c.is_alphanumeric() || "._?".contains(c));
    let ends_in_number =
        identifier_parts(value).last().is_some_and(|last| last.len() >= 2 && has_digit(last));
    // `config.password` and `db_password` are code, but `summer_2024` may be a password.
    let is_member = is_identifier && (value.contains('.') || (value.contains('_') && !ends_in_number));
    let is_quantity = value.starts_with(|c: char| c.is_ascii_digit()) && value.contains(['-', '+']);
    has_opening_bracket(value)
        || is_member
        || is_quantity
        || value.contains("::")
        || value.contains("->")
        || value.starts_with(['&', '*', '!', '@'])
}

/// Whether `value` has an opening bracket, as a call, an index or a generic type does.
fn has_opening_bracket(value: &str) -> bool {
    value.contains(['(', '[', '<', '{'])
}

/// Whether `value` has a word that describes a secret or marks it as fake, as in `your_token` or `test-key`.
fn describes_a_secret(value: &str) -> bool {
    contains_any(value, &DESCRIBING_SUBSTRINGS)
        || identifier_parts(value).any(|word| DESCRIBING_WORDS.contains(&word.to_lowercase().as_str()))
}

/// Whether `value` is short enough to be a placeholder, and contains one of the [`PLACEHOLDER_WORDS`].
fn has_placeholder_word(value: &str) -> bool {
    value.len() <= MAX_PLACEHOLDER_BYTES && contains_any(value, &PLACEHOLDER_WORDS)
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Whether `text` contains one of the lower-case `words`, ignoring case.
fn contains_any(text: &str, words: &[&str]) -> bool {
    let lower = text.to_lowercase();
    words.iter().any(|word| lower.contains(word))
}
