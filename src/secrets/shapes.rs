//! Secrets that a pattern finds: by the prefix that their issuer gives them, or by their place in a URL or a command.

/// One kind of secret.
pub struct KeyFormat {
    /// What a reply calls it.
    pub kind: &'static str,
    /// A text that has none of these cannot match.
    pub marks: &'static [&'static str],
    /// Matches bytes. The secret is the group `secret`, or else the whole match. A password also has the group `user`,
    /// which it must differ from.
    pub pattern: &'static str,
    /// A text that must match. The test fills in `{8}`, `{8 hex}`, `{8 upper}` and `{8 digits}` at random, so that
    /// this file holds no key.
    #[cfg_attr(not(test), expect(dead_code))]
    pub sample: &'static str,
}

/// Lines may be joined by an escaped line break, as in JSON, or stand in a quote. The end may be cut off.
const PRIVATE_KEY: &str = r#"(?x)
    -----BEGIN[A-Z0-9\x20]*\x20PRIVATE\x20KEY(?:\x20BLOCK)?-----
    (?: (?:[\s>]|\\[nr])+ (?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]* )*
    (?: (?:[\s>]|\\[nr])* [A-Za-z0-9+/=]{20,} )+
    (?:
        (?: (?:[\s>]|\\[nr])+ [A-Za-z0-9+/=]+ ){0,2}
        (?:[\s>]|\\[nr])* -----END[A-Z0-9\x20]*-----
    )?"#;

/// A password may hold an `@`, but what follows that is a host as soon as it has a dot or a separator.
const URL_PASSWORD: &str = r#"(?x)
    :// (?<user> [\w.~%+!$&*=@-]* )
    : (?<secret> [^\s/"'<>`|@]+ (?: @ [^\s/"'<>`|@.:?,;()]* )* )
    @ [\w\[]"#;

/// What stands before the first slash is no port, so `localhost:3000/@vite` is left alone.
const URL_PASSWORD_WITH_SLASH: &str = r"(?x)
    :// (?<user> [\w.~%+-]* )
    : (?<secret> (?: [0-9]* [A-Za-z+=!_~-] [\w+=!~%.*^-]* )? (?: / [\w+=!~%.*^-]* )+ )
    @ [\w\[]";

/// The flag may stand on a continued line.
const CURL_PASSWORD: &str = r#"(?x)
    \bcurl (?: [^\n|;`] | \\\r?\n )*?
    \s (?: -[a-zA-Z]*u\x20? | --(?:proxy-)?user[\x20=] ) ["']?
    (?<user> [^\s:"'`]* ) : (?<secret> [^\s"'`]+ )"#;

/// Other programs take a port after `-p`, so only these count.
const PASSWORD_AFTER_SHORT_FLAG: &str = r#"(?x)
    \b (?<user> sshpass \x20 -p \x20?
        | (?:docker|podman|oc|az|helm\x20registry) \x20 login \x20 [^\n|;&`]*? \B -p \x20
        | mongo\w* \x20 [^\n|;&`]*? \B -p \x20
        | sqlcmd \x20 [^\n|;&`]*? \B -P \x20
        | redis-cli \x20 [^\n|;&`]*? \B -a \x20 )
    ["']? (?<secret> [^\s"'`]+ )"#;

/// The more particular of two shapes that can match one text comes first.
pub static SHAPES: [KeyFormat; 45] = [
    KeyFormat {
        kind: "private key",
        marks: &["PRIVATE KEY"],
        pattern: PRIVATE_KEY,
        sample: concat!("-----BEGIN RSA", " PRIVATE KEY-----\n{64}"),
    },
    KeyFormat {
        kind: "GitHub token",
        marks: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"],
        pattern: r"gh[pousr]_[A-Za-z0-9]{30,}",
        sample: "ghp_{36}",
    },
    KeyFormat {
        kind: "GitHub token",
        marks: &["github_pat_"],
        pattern: r"github_pat_\w{30,}",
        sample: "github_pat_{22}_{59}",
    },
    KeyFormat {
        kind: "GitLab token",
        marks: &["glpat-", "glrt-", "gldt-", "glptt-"],
        pattern: r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
        sample: "glpat-{20}",
    },
    KeyFormat {
        kind: "AWS access key",
        marks: &["AKIA", "ASIA"],
        pattern: r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        sample: "AKIA{16 upper}",
    },
    KeyFormat {
        kind: "AWS secret key",
        marks: &["ecret", "ECRET"],
        pattern: r#"(?i)(?:aws_?secret|secret[_ ]?access)[_ ]?key["'*`\s]*[:=]["'*`\s]*(?<secret>[a-z0-9/+]{40,})"#,
        sample: "aws_secret_access_key = {20}/{19}",
    },
    KeyFormat {
        kind: "Azure key",
        marks: &["AccountKey=", "SharedAccessKey="],
        pattern: r"(?:AccountKey|SharedAccessKey)=(?<secret>[A-Za-z0-9/+]{40,}=*)",
        sample: "AccountName=a;AccountKey={86}==",
    },
    KeyFormat {
        kind: "Azure signature",
        marks: &["sig="],
        pattern: r"[?&]sig=(?<secret>[A-Za-z0-9%/+]{32,}=*)",
        sample: "https://a.test/b?sv=2&sig={43}%3D",
    },
    KeyFormat {
        kind: "Google key",
        marks: &["AIza", "GOCSPX-", "ya29."],
        pattern: r"\b(?:AIza[\w-]{35}|GOCSPX-[\w-]{24}|ya29\.[\w-]{50})[\w-]*",
        sample: "AIza{35}",
    },
    KeyFormat {
        kind: "Anthropic key",
        marks: &["sk-ant-"],
        pattern: r"sk-ant-[\w-]{24,}",
        sample: "sk-ant-api03-{40}-{52}",
    },
    KeyFormat {
        kind: "OpenRouter key",
        marks: &["sk-or-"],
        pattern: r"sk-or-v1-[A-Za-z0-9]{32,}",
        sample: "sk-or-v1-{64 hex}",
    },
    KeyFormat {
        kind: "OpenAI key",
        marks: &["sk-"],
        pattern: r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{24,}|[A-Za-z0-9]{32,})",
        sample: "sk-proj-{60}_{60}",
    },
    KeyFormat { kind: "Groq key", marks: &["gsk_"], pattern: r"\bgsk_[A-Za-z0-9]{40,}", sample: "gsk_{52}" },
    KeyFormat { kind: "xAI key", marks: &["xai-"], pattern: r"\bxai-[A-Za-z0-9]{60,}", sample: "xai-{80}" },
    KeyFormat {
        kind: "Hugging Face token",
        marks: &["hf_"],
        pattern: r"\bhf_[A-Za-z0-9]{30,}",
        sample: "hf_{34}",
    },
    KeyFormat {
        kind: "Stripe key",
        marks: &["k_live_", "k_test_", "whsec_"],
        pattern: r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}",
        sample: "sk_live_{24}",
    },
    KeyFormat {
        kind: "Shopify token",
        marks: &["shpat_", "shpca_", "shppa_", "shpss_"],
        pattern: r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}",
        sample: "shpat_{32 hex}",
    },
    KeyFormat {
        kind: "Slack token",
        marks: &["xox", "xapp-"],
        pattern: r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{18,}",
        sample: "xoxb-{11 digits}-{13 digits}-{24}",
    },
    KeyFormat {
        kind: "Slack webhook",
        marks: &["hooks.slack.com"],
        pattern: r"hooks\.slack\.com/services/(?<secret>T\w+/B\w+/\w{20,})",
        sample: "https://hooks.slack.com/services/T{8 upper}/B{8 upper}/{24}",
    },
    KeyFormat {
        kind: "Discord webhook",
        marks: &["/api/webhooks/"],
        pattern: r"discord(?:app)?\.com/api/webhooks/[0-9]+/(?<secret>[\w-]{60,})",
        sample: "https://discord.com/api/webhooks/41/{68}",
    },
    KeyFormat {
        kind: "Telegram token",
        marks: &[":AA"],
        pattern: r"[0-9]{8,10}:AA[\w-]{32,}",
        sample: "{10 digits}:AA{33}",
    },
    KeyFormat {
        kind: "SendGrid key",
        marks: &["SG."],
        pattern: r"\bSG\.[\w-]{20,}\.[\w-]{40,}",
        sample: "SG.{22}.{43}",
    },
    KeyFormat { kind: "npm token", marks: &["npm_"], pattern: r"\bnpm_[A-Za-z0-9]{36,}", sample: "npm_{36}" },
    KeyFormat {
        kind: "PyPI token",
        marks: &["pypi-Ag"],
        pattern: r"pypi-Ag[\w-]{50,}",
        sample: "pypi-Ag{150}",
    },
    KeyFormat {
        kind: "Docker token",
        marks: &["dckr_"],
        pattern: r"dckr_[po]at_[\w-]{24,}",
        sample: "dckr_pat_{27}",
    },
    KeyFormat {
        kind: "DigitalOcean token",
        marks: &["_v1_"],
        pattern: r"\bdo[opr]_v1_[a-f0-9]{64,}",
        sample: "dop_v1_{64 hex}",
    },
    KeyFormat {
        kind: "Databricks token",
        marks: &["dapi"],
        pattern: r"\bdapi[a-f0-9]{32}\b",
        sample: "dapi{32 hex}",
    },
    KeyFormat {
        kind: "HashiCorp Vault token",
        marks: &["hvs.", "hvb."],
        pattern: r"\bhv[sb]\.[\w-]{24,}",
        sample: "hvs.{90}",
    },
    KeyFormat {
        kind: "Tailscale key",
        marks: &["tskey-"],
        pattern: r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}",
        sample: "tskey-auth-{12}-{32}",
    },
    KeyFormat {
        kind: "Atlassian token",
        marks: &["ATATT3"],
        pattern: r"ATATT3[\w=-]{100,}",
        sample: "ATATT3{170}={8 upper}",
    },
    KeyFormat {
        kind: "Linear key",
        marks: &["lin_api_"],
        pattern: r"lin_api_[A-Za-z0-9]{40,}",
        sample: "lin_api_{40}",
    },
    KeyFormat {
        kind: "Notion token",
        marks: &["ntn_"],
        pattern: r"\bntn_[A-Za-z0-9]{40,}",
        sample: "ntn_{46}",
    },
    KeyFormat {
        kind: "age key",
        marks: &["AGE-SECRET-KEY-1"],
        pattern: r"AGE-SECRET-KEY-1[A-Z0-9]{58,}",
        sample: "AGE-SECRET-KEY-1{58 upper}",
    },
    KeyFormat {
        kind: "JSON web token",
        marks: &[".eyJ"],
        pattern: r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
        sample: "eyJ{20}.eyJ{40}.{43}",
    },
    KeyFormat {
        kind: "bearer token",
        marks: &["earer "],
        pattern: r#"(?i)authorization["']?: ?["']?bearer (?<secret>[\w~+/-]{20,}(?:\.[\w~+/-]+)*=*)"#,
        sample: "Authorization: Bearer {32}",
    },
    KeyFormat {
        kind: "password",
        marks: &["@"],
        pattern: URL_PASSWORD,
        sample: "postgres://app:{12}@db.test/shop",
    },
    KeyFormat {
        kind: "password",
        marks: &["@"],
        pattern: URL_PASSWORD_WITH_SLASH,
        sample: "postgres://app:a{5}/{8}@db.test/shop",
    },
    KeyFormat {
        kind: "token",
        marks: &["@"],
        pattern: r"https?://(?<secret>[A-Za-z0-9]{24,}):?@\w",
        sample: "https://{40 hex}@git.test/shop.git",
    },
    KeyFormat {
        kind: "password",
        marks: &["curl"],
        pattern: CURL_PASSWORD,
        sample: "curl -s \\\n  -u ada:{12} https://a.test",
    },
    KeyFormat {
        kind: "password",
        marks: &["mysql", "maria"],
        pattern: r#"\b(?<user>mysql|mariadb)[\w-]* [^\n|;&`]*?\B-p["']?(?<secret>[^\s"'`]+)"#,
        sample: "mysql -u root -p{12} shop",
    },
    KeyFormat {
        kind: "password",
        marks: &["sshpass", " login ", "mongo", "sqlcmd", "redis-cli"],
        pattern: PASSWORD_AFTER_SHORT_FLAG,
        sample: "docker login -u ada -p {12} registry.test",
    },
    KeyFormat {
        kind: "password",
        marks: &["IDENTIFIED", "identified by '"],
        pattern: r"(?i)(?:user|to) (?<user>\S+) identified (?:with \w+ )?by '(?<secret>[^'\s]+)'",
        sample: "CREATE USER ada IDENTIFIED BY '{12}';",
    },
    KeyFormat {
        kind: "password",
        marks: &["@tcp("],
        pattern: r#"(?<user>\w+):(?<secret>[^\s:"'`]+)@tcp\("#,
        sample: "root:{12}@tcp(db:3306)/shop",
    },
    KeyFormat {
        kind: "password",
        marks: &["--password-stdin"],
        pattern: r#"(?<user>echo) (?:-n )?["']?(?<secret>[^\s"'`]+)["']? ?\|[^\n|]*--password-stdin"#,
        sample: "echo '{12}' | docker login -u ada --password-stdin",
    },
    KeyFormat {
        kind: "private key",
        marks: &["client-key-data"],
        pattern: r#"client-key-data"?: "?(?<secret>[A-Za-z0-9+/]{40,}=*)"#,
        sample: "client-key-data: {120}",
    },
];
