//! The patterns that recognize a secret by its format: by its issuer's prefix, or by its position in a URL or a
//! command.

/// The format of one kind of secret.
pub struct KeyFormat {
    /// The name of this kind of secret in replies and masks.
    pub kind: &'static str,
    /// A quick prefilter: a text that has none of these substrings cannot match.
    pub markers: &'static [&'static str],
    /// A regex over bytes. The secret is the group `secret`, or else the whole match. A password's pattern also has the
    /// group `user`, which the password must differ from.
    pub pattern: &'static str,
    /// A text that must match. The test fills in `{8}`, `{8 hex}`, `{8 upper}` and `{8 digits}` at random, so that
    /// this file holds no key.
    #[cfg_attr(not(test), expect(dead_code))]
    pub sample: &'static str,
}

/// A PEM private key. Its lines may be joined by an escaped line break, as in JSON, or be in a block quote. Its end may
/// be cut off.
const PRIVATE_KEY: &str = r#"(?x)
    -----BEGIN[A-Z0-9\x20]*\x20PRIVATE\x20KEY(?:\x20BLOCK)?-----
    (?: (?:[\s>]|\\[nr])+ (?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]* )*
    (?: (?:[\s>]|\\[nr])* [A-Za-z0-9+/=]{20,} )+
    (?:
        (?: (?:[\s>]|\\[nr])+ [A-Za-z0-9+/=]+ ){0,2}
        (?:[\s>]|\\[nr])* -----END[A-Z0-9\x20]*-----
    )?"#;

/// The password in a URL. It may contain an `@`, but what follows an `@` is the host once it has a dot or a separator.
const URL_PASSWORD: &str = r#"(?x)
    :// (?<user> [\w.~%+!$&*=@-]* )
    : (?<secret> [^\s/"'<>`|@]+ (?: @ [^\s/"'<>`|@.:?,;()]* )* )
    @ [\w\[]"#;

/// A password in a URL that contains a slash. The text before the first slash must not be a port, so that
/// `localhost:3000/@vite` is left alone.
const URL_PASSWORD_WITH_SLASH: &str = r"(?x)
    :// (?<user> [\w.~%+-]* )
    : (?<secret> (?: [0-9]* [A-Za-z+=!_~-] [\w+=!~%.*^-]* )? (?: / [\w+=!~%.*^-]* )+ )
    @ [\w\[]";

/// The password after curl's `-u` or `--user`, which may be on a continuation line.
const CURL_PASSWORD: &str = r#"(?x)
    \bcurl (?: [^\n|;`] | \\\r?\n )*?
    \s (?: -[a-zA-Z]*u\x20? | --(?:proxy-)?user[\x20=] ) ["']?
    (?<user> [^\s:"'`]* ) : (?<secret> [^\s"'`]+ )"#;

/// The password after a short flag of one of these programs. Other programs take a port after `-p`.
const PASSWORD_AFTER_SHORT_FLAG: &str = r#"(?x)
    \b (?<user> sshpass \x20 -p \x20?
        | (?:docker|podman|oc|az|helm\x20registry) \x20 login \x20 [^\n|;&`]*? \B -p \x20
        | mongo\w* \x20 [^\n|;&`]*? \B -p \x20
        | sqlcmd \x20 [^\n|;&`]*? \B -P \x20
        | redis-cli \x20 [^\n|;&`]*? \B -a \x20 )
    ["']? (?<secret> [^\s"'`]+ )"#;

/// Every known format. Of two formats that can match the same text, the more specific comes first.
pub static KEY_FORMATS: [KeyFormat; 45] = [
    KeyFormat {
        kind: "private key",
        markers: &["PRIVATE KEY"],
        pattern: PRIVATE_KEY,
        sample: concat!("-----BEGIN RSA", " PRIVATE KEY-----\n{64}"),
    },
    KeyFormat {
        kind: "GitHub token",
        markers: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"],
        pattern: r"gh[pousr]_[A-Za-z0-9]{30,}",
        sample: "ghp_{36}",
    },
    KeyFormat {
        kind: "GitHub token",
        markers: &["github_pat_"],
        pattern: r"github_pat_\w{30,}",
        sample: "github_pat_{22}_{59}",
    },
    KeyFormat {
        kind: "GitLab token",
        markers: &["glpat-", "glrt-", "gldt-", "glptt-"],
        pattern: r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
        sample: "glpat-{20}",
    },
    KeyFormat {
        kind: "AWS access key",
        markers: &["AKIA", "ASIA"],
        pattern: r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        sample: "AKIA{16 upper}",
    },
    KeyFormat {
        kind: "AWS secret key",
        markers: &["ecret", "ECRET"],
        pattern: r#"(?i)(?:aws_?secret|secret[_ ]?access)[_ ]?key["'*`\s]*[:=]["'*`\s]*(?<secret>[a-z0-9/+]{40,})"#,
        sample: "aws_secret_access_key = {20}/{19}",
    },
    KeyFormat {
        kind: "Azure key",
        markers: &["AccountKey=", "SharedAccessKey="],
        pattern: r"(?:AccountKey|SharedAccessKey)=(?<secret>[A-Za-z0-9/+]{40,}=*)",
        sample: "AccountName=a;AccountKey={86}==",
    },
    KeyFormat {
        kind: "Azure signature",
        markers: &["sig="],
        pattern: r"[?&]sig=(?<secret>[A-Za-z0-9%/+]{32,}=*)",
        sample: "https://a.test/b?sv=2&sig={43}%3D",
    },
    KeyFormat {
        kind: "Google key",
        markers: &["AIza", "GOCSPX-", "ya29."],
        pattern: r"\b(?:AIza[\w-]{35}|GOCSPX-[\w-]{24}|ya29\.[\w-]{50})[\w-]*",
        sample: "AIza{35}",
    },
    KeyFormat {
        kind: "Anthropic key",
        markers: &["sk-ant-"],
        pattern: r"sk-ant-[\w-]{24,}",
        sample: "sk-ant-api03-{40}-{52}",
    },
    KeyFormat {
        kind: "OpenRouter key",
        markers: &["sk-or-"],
        pattern: r"sk-or-v1-[A-Za-z0-9]{32,}",
        sample: "sk-or-v1-{64 hex}",
    },
    KeyFormat {
        kind: "OpenAI key",
        markers: &["sk-"],
        pattern: r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{24,}|[A-Za-z0-9]{32,})",
        sample: "sk-proj-{60}_{60}",
    },
    KeyFormat {
        kind: "Groq key",
        markers: &["gsk_"],
        pattern: r"\bgsk_[A-Za-z0-9]{40,}",
        sample: "gsk_{52}",
    },
    KeyFormat { kind: "xAI key", markers: &["xai-"], pattern: r"\bxai-[A-Za-z0-9]{60,}", sample: "xai-{80}" },
    KeyFormat {
        kind: "Hugging Face token",
        markers: &["hf_"],
        pattern: r"\bhf_[A-Za-z0-9]{30,}",
        sample: "hf_{34}",
    },
    KeyFormat {
        kind: "Stripe key",
        markers: &["k_live_", "k_test_", "whsec_"],
        pattern: r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}",
        sample: "sk_live_{24}",
    },
    KeyFormat {
        kind: "Shopify token",
        markers: &["shpat_", "shpca_", "shppa_", "shpss_"],
        pattern: r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}",
        sample: "shpat_{32 hex}",
    },
    KeyFormat {
        kind: "Slack token",
        markers: &["xox", "xapp-"],
        pattern: r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{18,}",
        sample: "xoxb-{11 digits}-{13 digits}-{24}",
    },
    KeyFormat {
        kind: "Slack webhook",
        markers: &["hooks.slack.com"],
        pattern: r"hooks\.slack\.com/services/(?<secret>T\w+/B\w+/\w{20,})",
        sample: "https://hooks.slack.com/services/T{8 upper}/B{8 upper}/{24}",
    },
    KeyFormat {
        kind: "Discord webhook",
        markers: &["/api/webhooks/"],
        pattern: r"discord(?:app)?\.com/api/webhooks/[0-9]+/(?<secret>[\w-]{60,})",
        sample: "https://discord.com/api/webhooks/41/{68}",
    },
    KeyFormat {
        kind: "Telegram token",
        markers: &[":AA"],
        pattern: r"[0-9]{8,10}:AA[\w-]{32,}",
        sample: "{10 digits}:AA{33}",
    },
    KeyFormat {
        kind: "SendGrid key",
        markers: &["SG."],
        pattern: r"\bSG\.[\w-]{20,}\.[\w-]{40,}",
        sample: "SG.{22}.{43}",
    },
    KeyFormat {
        kind: "npm token",
        markers: &["npm_"],
        pattern: r"\bnpm_[A-Za-z0-9]{36,}",
        sample: "npm_{36}",
    },
    KeyFormat {
        kind: "PyPI token",
        markers: &["pypi-Ag"],
        pattern: r"pypi-Ag[\w-]{50,}",
        sample: "pypi-Ag{150}",
    },
    KeyFormat {
        kind: "Docker token",
        markers: &["dckr_"],
        pattern: r"dckr_[po]at_[\w-]{24,}",
        sample: "dckr_pat_{27}",
    },
    KeyFormat {
        kind: "DigitalOcean token",
        markers: &["_v1_"],
        pattern: r"\bdo[opr]_v1_[a-f0-9]{64,}",
        sample: "dop_v1_{64 hex}",
    },
    KeyFormat {
        kind: "Databricks token",
        markers: &["dapi"],
        pattern: r"\bdapi[a-f0-9]{32}\b",
        sample: "dapi{32 hex}",
    },
    KeyFormat {
        kind: "HashiCorp Vault token",
        markers: &["hvs.", "hvb."],
        pattern: r"\bhv[sb]\.[\w-]{24,}",
        sample: "hvs.{90}",
    },
    KeyFormat {
        kind: "Tailscale key",
        markers: &["tskey-"],
        pattern: r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}",
        sample: "tskey-auth-{12}-{32}",
    },
    KeyFormat {
        kind: "Atlassian token",
        markers: &["ATATT3"],
        pattern: r"ATATT3[\w=-]{100,}",
        sample: "ATATT3{170}={8 upper}",
    },
    KeyFormat {
        kind: "Linear key",
        markers: &["lin_api_"],
        pattern: r"lin_api_[A-Za-z0-9]{40,}",
        sample: "lin_api_{40}",
    },
    KeyFormat {
        kind: "Notion token",
        markers: &["ntn_"],
        pattern: r"\bntn_[A-Za-z0-9]{40,}",
        sample: "ntn_{46}",
    },
    KeyFormat {
        kind: "age key",
        markers: &["AGE-SECRET-KEY-1"],
        pattern: r"AGE-SECRET-KEY-1[A-Z0-9]{58,}",
        sample: "AGE-SECRET-KEY-1{58 upper}",
    },
    KeyFormat {
        kind: "JSON web token",
        markers: &[".eyJ"],
        pattern: r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
        sample: "eyJ{20}.eyJ{40}.{43}",
    },
    KeyFormat {
        kind: "bearer token",
        markers: &["earer "],
        pattern: r#"(?i)authorization["']?: ?["']?bearer (?<secret>[\w~+/-]{20,}(?:\.[\w~+/-]+)*=*)"#,
        sample: "Authorization: Bearer {32}",
    },
    KeyFormat {
        kind: "password",
        markers: &["@"],
        pattern: URL_PASSWORD,
        sample: "postgres://app:{12}@db.test/shop",
    },
    KeyFormat {
        kind: "password",
        markers: &["@"],
        pattern: URL_PASSWORD_WITH_SLASH,
        sample: "postgres://app:a{5}/{8}@db.test/shop",
    },
    KeyFormat {
        kind: "token",
        markers: &["@"],
        pattern: r"https?://(?<secret>[A-Za-z0-9]{24,}):?@\w",
        sample: "https://{40 hex}@git.test/shop.git",
    },
    KeyFormat {
        kind: "password",
        markers: &["curl"],
        pattern: CURL_PASSWORD,
        sample: "curl -s \\\n  -u ada:{12} https://a.test",
    },
    KeyFormat {
        kind: "password",
        markers: &["mysql", "maria"],
        pattern: r#"\b(?<user>mysql|mariadb)[\w-]* [^\n|;&`]*?\B-p["']?(?<secret>[^\s"'`]+)"#,
        sample: "mysql -u root -p{12} shop",
    },
    KeyFormat {
        kind: "password",
        markers: &["sshpass", " login ", "mongo", "sqlcmd", "redis-cli"],
        pattern: PASSWORD_AFTER_SHORT_FLAG,
        sample: "docker login -u ada -p {12} registry.test",
    },
    KeyFormat {
        kind: "password",
        markers: &["IDENTIFIED", "identified by '"],
        pattern: r"(?i)(?:user|to) (?<user>\S+) identified (?:with \w+ )?by '(?<secret>[^'\s]+)'",
        sample: "CREATE USER ada IDENTIFIED BY '{12}';",
    },
    KeyFormat {
        kind: "password",
        markers: &["@tcp("],
        pattern: r#"(?<user>\w+):(?<secret>[^\s:"'`]+)@tcp\("#,
        sample: "root:{12}@tcp(db:3306)/shop",
    },
    KeyFormat {
        kind: "password",
        markers: &["--password-stdin"],
        pattern: r#"(?<user>echo) (?:-n )?["']?(?<secret>[^\s"'`]+)["']? ?\|[^\n|]*--password-stdin"#,
        sample: "echo '{12}' | docker login -u ada --password-stdin",
    },
    KeyFormat {
        kind: "private key",
        markers: &["client-key-data"],
        pattern: r#"client-key-data"?: "?(?<secret>[A-Za-z0-9+/]{40,}=*)"#,
        sample: "client-key-data: {120}",
    },
];
