//! Finds keys, tokens and passwords in a text, and masks them.
//!
//! [`find`] merges the results of two detectors; read it first. `formats.rs` lists the patterns that recognize a secret
//! by its format, and `named.rs` recognizes one by the name before it. For both, `values.rs` decides whether a
//! candidate is real, and not a placeholder or code.

mod formats;
mod named;
mod values;

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

use self::formats::KEY_FORMATS;

/// A key, a token or a password in a text.
#[derive(Clone, Debug)]
pub struct FoundSecret {
    /// The secret's byte range in the text.
    pub range: Range<usize>,
    /// The kind of secret, such as `GitHub token`.
    pub kind: &'static str,
}

/// The secrets in `text`, in order and without overlaps.
pub fn find(text: &str) -> Vec<FoundSecret> {
    let mut found: Vec<_> = (0..KEY_FORMATS.len()).flat_map(|index| find_format(index, text)).collect();
    found.extend(named::find(text).into_iter().map(|(range, kind)| FoundSecret { range, kind }));
    // The sort is stable, so of two secrets that start together, the earlier format names the kind.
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

/// The real secrets in `text` that match `KEY_FORMATS[index]`.
fn find_format(index: usize, text: &str) -> Vec<FoundSecret> {
    // Patterns are compiled on first use. Compiling all would take longer than a write, and most texts need none.
    static COMPILED: [OnceLock<Regex>; KEY_FORMATS.len()] = [const { OnceLock::new() }; KEY_FORMATS.len()];

    let key_format = &KEY_FORMATS[index];
    let has_marker =
        key_format.markers.iter().any(|marker| memmem::find(text.as_bytes(), marker.as_bytes()).is_some());
    if !has_marker {
        return Vec::new();
    }
    let pattern = COMPILED[index].get_or_init(|| {
        RegexBuilder::new(key_format.pattern).unicode(false).build().expect("a constant pattern")
    });
    let mut found = Vec::new();
    for captures in pattern.captures_iter(text.as_bytes()) {
        let Some(secret) = captures.name("secret").or(captures.get(0)) else { continue };
        // The pattern matches bytes, so a match may cut a character in two.
        let Some(value) = text.get(secret.range()) else { continue };
        let user = captures.name("user").and_then(|user| text.get(user.range()));
        let is_real = match user {
            Some(user) => values::is_real_login_password(value, user),
            None => values::is_real_formatted_key(value),
        };
        if is_real {
            found.push(FoundSecret { range: secret.range(), kind: key_format.kind });
        }
    }
    found
}

/// Returns `text` with each of `secrets` replaced by `[redacted: <kind>]`. `secrets` must be in order.
pub fn mask(text: &str, secrets: &[FoundSecret]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied_to = 0;
    for FoundSecret { range, kind } in secrets {
        masked += &text[copied_to..range.start];
        masked += &format!("[redacted: {kind}]");
        copied_to = range.end;
    }
    masked + &text[copied_to..]
}

/// Returns `text[part]` with its secrets masked. `secrets` were found in the whole `text`, so that a secret which is
/// only partly inside `part` is masked too.
pub fn mask_part(text: &str, part: Range<usize>, secrets: &[FoundSecret]) -> String {
    let first = secrets.partition_point(|secret| secret.range.end <= part.start);
    let overlapping = secrets[first..].iter().take_while(|secret| secret.range.start < part.end);
    let mut relative_to_part = Vec::new();
    for FoundSecret { range, kind } in overlapping {
        let start = range.start.saturating_sub(part.start);
        let end = range.end.min(part.end) - part.start;
        relative_to_part.push(FoundSecret { range: start..end, kind });
    }
    mask(&text[part], &relative_to_part)
}

/// `text` with all its secrets masked.
pub fn without_secrets(text: &str) -> String {
    mask(text, &find(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A deterministic random string of letters and digits.
    fn random(length: usize) -> String {
        let mut generator = fastrand::Rng::with_seed(length as u64);
        (0..length).map(|_| generator.alphanumeric()).collect()
    }

    /// Replaces each `{…}` in `sample` with random characters. Returns the text and the inserted runs.
    fn filled(sample: &str) -> (String, Vec<String>) {
        let mut generator = fastrand::Rng::with_seed(1);
        let mut runs = Vec::new();
        let fill = |blank: &regex::Captures| {
            let character = |_| match &blank[2] {
                "hex" => generator.digit(16),
                "digits" => generator.digit(10),
                "upper" => generator.uppercase(),
                _ => generator.alphanumeric(),
            };
            let run: String = (0..blank[1].parse::<usize>().unwrap()).map(character).collect();
            runs.push(run.clone());
            run
        };
        let text = regex::Regex::new(r"\{(\d+) ?(\w*)\}").unwrap().replace_all(sample, fill).into_owned();
        (text, runs)
    }

    #[test]
    fn every_format_masks_its_sample_wherever_it_stands() {
        for (index, key_format) in KEY_FORMATS.iter().enumerate() {
            let (sample, runs) = filled(key_format.sample);
            assert_eq!(find_format(index, &sample).len(), 1, "{}", key_format.sample);
            let alone = without_secrets(&sample);
            assert!(alone.contains(&format!("[redacted: {}]", key_format.kind)), "{alone}");
            assert!(!runs.is_empty() && !runs.iter().any(|run| alone.contains(run)), "{alone}");
            for frame in ["X={}\r\n", "use `{}`.", "密钥是 {} 。"] {
                let masked = without_secrets(&frame.replace("{}", &sample));
                assert_eq!(masked, frame.replace("{}", &alone));
                assert!(find(&masked).is_empty(), "{masked}");
            }
        }
    }

    #[test]
    fn a_key_with_a_shape_keeps_its_kind_after_a_name() {
        let (key, _) = filled("ghp_{36}");
        for frame in ["TOKEN={}\r\n", "密钥是{}。", "Authorization: Bearer {}"] {
            assert_eq!(
                without_secrets(&frame.replace("{}", &key)),
                frame.replace("{}", "[redacted: GitHub token]")
            );
        }
    }

    #[test]
    fn a_value_that_is_named_as_a_secret_is_masked() {
        let passwords = [
            "PGPASSWORD={} psql -h db",
            "Run `export DB_PASS='{}'`.",
            "Server=db;User Id=sa;Password={};Encrypt=true",
            "Uid=sa;Pwd={};",
            "DB_PW={}",
            "password:: {}",
            "password: str = \"{}\"",
            "$env:PGPASSWORD = '{}'",
            "jdbc:pg://db/x?user=a&password={}&ssl=1",
            "spring.datasource.password={}",
            "  password: {}\r\n",
            "- **Password:** {}",
            "**Admin password**: `{}`",
            r#"{"user":"a","password":"{}"}"#,
            r#"-d "{\"password\": \"{}\"}""#,
            "psql --password {} --host db",
            "<password>{}</password>",
            "- name: DB_PASSWORD\n  value: {}",
            "ALTER ROLE ada PASSWORD '{}';",
            "Пароль: {}",
            "数据库密码：{}，请保密",
        ];
        let keys = [
            ("secret", r#""client_secret": "{}","#),
            ("secret", "Authorization: Basic {}"),
            ("secret", "NEXT_AUTH_SECRET={}"),
            ("secret", r#"os.environ["JWT_SECRET"] = "{}""#),
            ("API key", "curl -H 'X-Api-Key: {}' https://a.test"),
            ("API key", "(https://a.test/v1?api_key={}&q=1)"),
            ("API key", "const apiKey = '{}';"),
            ("API key", "API key: {}."),
            ("API key", "MAILGUN_KEY={}"),
            ("API key", "API_KEY_STAGING={}"),
            ("token", "deploy --token {} --prod"),
            ("token", "//registry.test/:_authToken={}"),
            ("password", "os.getenv(\"DB_PASSWORD\", \"{}\")"),
            ("password", "The password for the staging db: {}"),
            ("API key", "process.env.API_KEY || '{}'"),
            ("API key", "secret_key_base: {}"),
            ("secret", "client_secret: |\n  {}\n"),
            ("token", "| access token | {} |"),
            ("password", "The password is {}, for now."),
            ("password", "machine a.test login ada password {}"),
        ];
        let assert_masked = |frame: &str, value: &str, kind: &str| {
            let masked = frame.replace("{}", &format!("[redacted: {kind}]"));
            assert_eq!(without_secrets(&frame.replace("{}", value)), masked);
            assert!(find(&masked).is_empty(), "{masked}");
        };
        for frame in passwords {
            for value in [
                &random(15),
                "hunter2",
                "Tr0ub4dor&3",
                "Summer2026!",
                &[&random(7), "/+", &random(9), "=="].concat(),
            ] {
                assert_masked(frame, value, "password");
            }
        }
        for (kind, frame) in keys {
            for length in [15, 24, 40, 600] {
                assert_masked(frame, &random(length), kind);
            }
        }
        for value in ["swordfish", "monkeybusiness", "testarossa1", "Winter(26)x"] {
            assert_masked("PGPASSWORD={} psql", value, "password");
        }
        assert_masked("password: {}", "winter_2026", "password");
        assert_masked("\"githubKey\": \"{}\"", &random(36), "API key");
        assert_masked("SECRET_KEY = '{}'", &["k2!vq_x", "m@a7(pz#", "w0^ne4r&"].concat(), "API key");
        assert_masked("BORG_PASSPHRASE='{}' borg list", "correct horse battery staple", "password");
        assert_masked("api_key: {}", &filled("{8 hex}-{4 hex}-{4 hex}-{4 hex}-{12 hex}").0, "API key");
    }

    #[test]
    fn code_variables_placeholders_and_prose_stay_as_written() {
        for text in [
            "PGPASSWORD=$DB_PASSWORD psql; PGPASSWORD=\"${PW}\"; TOKEN=$(gh auth token); set PASSWORD=%PW%",
            "curl -u ada:<password> -H 'X-Api-Key: YOUR_API_KEY' or curl -u \"$USER:$TOKEN\"",
            "password = os.environ[\"DB_PASSWORD\"]; token = getAccessTokenV2(); password = form.password1",
            "\"client_secret\": \"${CLIENT_SECRET}\", api_key: {{ vault_key }}, token: ${{ secrets.NPM_TOKEN }}",
            "The password is rotated monthly, and the --token flag overrides it. Password: at least 12 characters.",
            "password: string; apiKey: openAiApiKey, if token == expected2, password: Option<String>",
            "POSTGRES_PASSWORD=postgres password='secure_password123' OPENAI_API_KEY=sk-... token: ********",
            "PWD=/home/ada/shop2 password_file=/run/secrets/db1 secretName: tls-2026 max_tokens=4096",
            "password: argon2, \"password\": \"Enter your password\", id-token: write, cache_key = \"a1B2c3D4e5\"",
            "We fixed the token 3f2a9c1e8b7d6054 bug. docker run -u 1000:1000 -p 8080:80; mysql -p shop",
            "arn:aws:secretsmanager:eu-west-1:1234:secret:Shop-a1B2c3 AWS::IAM::AccessKey: a1B2c3D4e5",
            "Password: 1Password (shared), password: argon2id, password: min-8-chars, sortKey: createdAtDescending2026",
            r"grep 'NPM_TOKEN\|NPM_TOKEN.*removed.*post-v1\.0\.0'",
            "AUTH=CRAM-MD5 page_token: a1B2c3D4e5 TOKEN_ID=a1B2c3D4e5, a library identified by 'name'",
            "http://localhost:3000/@vite/client https://a.test:8443/users/ada@b.test",
        ] {
            assert_eq!(without_secrets(text), text);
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
