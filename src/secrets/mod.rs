//! Finds keys, tokens and passwords in a text by their well-known shapes.

mod placeholders;
mod shapes;

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

use self::shapes::SHAPES;

/// A key, a token or a password in a text.
#[derive(Clone, Debug)]
pub struct FoundSecret {
    /// Where it stands.
    pub range: Range<usize>,
    /// What it is, such as `GitHub token`.
    pub kind: &'static str,
}

/// The secrets in `text`, in order and without overlaps.
pub fn find(text: &str) -> Vec<FoundSecret> {
    // Compiling every pattern would take longer than a write, and most texts need none.
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

    let mut found = Vec::new();
    for (shape, compiled) in SHAPES.iter().zip(&COMPILED) {
        if !shape.marks.iter().any(|mark| memmem::find(text.as_bytes(), mark.as_bytes()).is_some()) {
            continue;
        }
        let pattern = compiled.get_or_init(|| {
            RegexBuilder::new(shape.pattern).unicode(false).build().expect("a constant pattern")
        });
        for captures in pattern.captures_iter(text.as_bytes()) {
            let Some(secret) = captures.name("secret").or(captures.get(0)) else { continue };
            let user = captures.name("user").and_then(|user| text.get(user.range()));
            let is_real = match (text.get(secret.range()), user) {
                (Some(password), Some(user)) => !placeholders::stands_for_password(password, user),
                (Some(key), None) => !placeholders::stands_for_key(key),
                (None, _) => false,
            };
            if is_real {
                found.push(FoundSecret { range: secret.range(), kind: shape.kind });
            }
        }
    }
    // The sort is stable, so of two that start together the earlier shape names the kind.
    found.sort_by_key(|secret| secret.range.start);
    let mut merged = Vec::<FoundSecret>::new();
    for secret in found {
        match merged.last_mut() {
            Some(last) if secret.range.start < last.range.end => {
                last.range.end = last.range.end.max(secret.range.end);
            }
            _ => merged.push(secret),
        }
    }
    merged
}

/// `text` with a mark in the place of each of `secrets`, which are in order.
pub fn mask(text: &str, secrets: &[FoundSecret]) -> String {
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for FoundSecret { range, kind } in secrets {
        masked += &text[copied..range.start];
        masked += &format!("[redacted: {kind}]");
        copied = range.end;
    }
    masked + &text[copied..]
}

/// `text` with all its secrets masked.
pub fn without_secrets(text: &str) -> String {
    mask(text, &find(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made-up letters and digits.
    fn random(length: usize) -> String {
        let mut generator = fastrand::Rng::with_seed(length as u64);
        (0..length).map(|_| generator.alphanumeric()).collect()
    }

    #[test]
    fn every_pattern_compiles() {
        let all_marks: Vec<_> = SHAPES.iter().map(|shape| shape.marks[0]).collect();
        assert!(find(&all_marks.join(" ")).is_empty());
    }

    #[test]
    fn a_key_is_masked_whole_wherever_it_stands() {
        let keys = [
            ("GitHub token", ["gh", "p_", &random(36)].concat()),
            ("GitHub token", ["github", "_pat_", &random(22), "_", &random(59)].concat()),
            ("GitLab token", ["gl", "pat-", &random(20)].concat()),
            ("AWS access key", ["AK", "IA", &random(16).to_uppercase()].concat()),
            ("Anthropic key", ["sk-", "ant-api03-", &random(40), "-", &random(52)].concat()),
            ("OpenAI key", ["sk-", "proj-", &random(60), "_", &random(60)].concat()),
            ("Stripe key", ["sk_", "live_", &random(24)].concat()),
            ("Slack token", ["xo", "xb-2041-77310-", &random(24)].concat()),
            ("Google key", ["AI", "za", &random(35)].concat()),
            ("Hugging Face token", ["h", "f_", &random(34)].concat()),
            ("JSON web token", ["ey", "J", &random(20), ".eyJ", &random(40), ".", &random(43)].concat()),
        ];
        for (kind, key) in keys {
            for frame in ["{}", "TOKEN={}\r\n", "use `{}`.", "密钥是{}。", "Authorization: Bearer {}"] {
                let masked = frame.replace("{}", &format!("[redacted: {kind}]"));
                assert_eq!(without_secrets(&frame.replace("{}", &key)), masked);
                assert!(find(&masked).is_empty());
            }
        }
    }

    #[test]
    fn a_private_key_is_masked_however_its_lines_are_joined() {
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
        for joint in ["\n", "\r\n", "\\n", "\n> ", " "] {
            let key = [&begin, &random(64), &random(63), "Zg==", &end].join(joint);
            assert_eq!(without_secrets(&format!("a {key}\nb")), "a [redacted: private key]\nb");
        }
        let cut_short = format!("{begin}\n{}\n\nThat was all.", random(64));
        assert_eq!(without_secrets(&cut_short), "[redacted: private key]\n\nThat was all.");
        assert!(find(&format!("It starts with {begin} and ends with {end}.")).is_empty());
    }

    #[test]
    fn of_a_url_only_the_password_goes() {
        for password in ["hunter2", "p@ss!wörd9", "Tr0ub%40dor", "$yxITh8om"] {
            let url =
                |password: &str| format!("see postgres://app:{password}@db.test:5432/shop, or a@b.test");
            assert_eq!(without_secrets(&url(password)), url("[redacted: password]"));
        }
    }

    #[test]
    fn a_password_ends_at_its_host() {
        for frame in [
            "|pg://app:{}@db.corp|main|ops@corp.test|",
            "['redis://u:{}@cache','a@b.test']",
            "db://u:{}@db.example.com?app=a@b",
            "smtp://me@corp.test:{}@mail",
            "jdbc:pg://db/x?user=a&password={}&ssl=1",
        ] {
            assert_eq!(
                without_secrets(&frame.replace("{}", "hunter2")),
                frame.replace("{}", "[redacted: password]")
            );
        }
        assert!(find("https://corp.test，电话:12345678，邮箱ann@corp.test").is_empty());
    }

    #[test]
    fn hashes_ids_and_placeholders_are_no_keys() {
        for text in [
            "3f2a9c1e8b7d6054a1b2c3d4e5f60718293a4b5c 123e4567-e89b-12d3-a456-426614174000",
            &["gh", "p_", &"x".repeat(36)].concat(),
            &["AK", "IA", "IOSFODNN7", "EXAMPLE"].concat(),
            "sk-ant-api03-put-the-real-one-right-here, the risk-assessment-for-the-third-quarter-2026",
            "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
            "hf_hub_download_with_retries_and_backoff npm_config_registry_for_the_whole_team",
            "postgres://user:password@host redis://:${PASS}@host amqp://guest:guest@host ftp://a:<pw>@host",
            "http://localhost:8080?mail=a@b.test ssh://git@host:22/repo https://u:***@host",
        ] {
            assert_eq!(without_secrets(text), text);
        }
    }
}
