//! The shapes that issuers give their keys. A secret with no shape of its own is not found, since nothing
//! tells it from a hash.

/// One kind of secret.
pub struct Shape {
    /// What a reply calls it.
    pub kind: &'static str,
    /// A text that has none of these cannot match.
    pub marks: &'static [&'static str],
    /// Matches bytes. The secret is the group `secret`, or else the whole match. A password has a `user`.
    pub pattern: &'static str,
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

/// The more particular of two shapes that can match one text comes first.
pub static SHAPES: [Shape; 36] = [
    shape("private key", &["PRIVATE KEY"], PRIVATE_KEY),
    shape("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_[A-Za-z0-9]{30,}"),
    shape("GitHub token", &["github_pat_"], r"github_pat_\w{30,}"),
    shape(
        "GitLab token",
        &["glpat-", "glrt-", "gldt-", "glptt-"],
        r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    ),
    shape("AWS access key", &["AKIA", "ASIA"], r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    shape(
        "AWS secret key",
        &["ecret", "ECRET"],
        r#"(?i)(?:aws_?secret|secret[_ ]?access)[_ ]?key["'*`\s]*[:=]["'*`\s]*(?<secret>[a-z0-9/+]{40,})"#,
    ),
    shape(
        "Azure key",
        &["AccountKey=", "SharedAccessKey="],
        r"(?:AccountKey|SharedAccessKey)=(?<secret>[A-Za-z0-9/+]{40,}=*)",
    ),
    shape(
        "Google key",
        &["AIza", "GOCSPX-", "ya29."],
        r"\b(?:AIza[\w-]{35}|GOCSPX-[\w-]{24}|ya29\.[\w-]{50})[\w-]*",
    ),
    shape("Anthropic key", &["sk-ant-"], r"sk-ant-[\w-]{24,}"),
    shape("OpenRouter key", &["sk-or-"], r"sk-or-v1-[A-Za-z0-9]{32,}"),
    shape("OpenAI key", &["sk-"], r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{24,}|[A-Za-z0-9]{32,})"),
    shape("Groq key", &["gsk_"], r"\bgsk_[A-Za-z0-9]{40,}"),
    shape("xAI key", &["xai-"], r"\bxai-[A-Za-z0-9]{60,}"),
    shape("Hugging Face token", &["hf_"], r"\bhf_[A-Za-z0-9]{30,}"),
    shape("Stripe key", &["k_live_", "k_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}"),
    shape("Shopify token", &["shpat_", "shpca_", "shppa_", "shpss_"], r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}"),
    shape("Slack token", &["xox", "xapp-"], r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{18,}"),
    shape("Slack webhook", &["hooks.slack.com"], r"hooks\.slack\.com/services/(?<secret>T\w+/B\w+/\w{20,})"),
    shape(
        "Discord webhook",
        &["/api/webhooks/"],
        r"discord(?:app)?\.com/api/webhooks/[0-9]+/(?<secret>[\w-]{60,})",
    ),
    shape("Telegram token", &[":AA"], r"[0-9]{8,10}:AA[\w-]{32,}"),
    shape("SendGrid key", &["SG."], r"\bSG\.[\w-]{20,}\.[\w-]{40,}"),
    shape("npm token", &["npm_"], r"\bnpm_[A-Za-z0-9]{36,}"),
    shape("PyPI token", &["pypi-Ag"], r"pypi-Ag[\w-]{50,}"),
    shape("Docker token", &["dckr_"], r"dckr_[po]at_[\w-]{24,}"),
    shape("DigitalOcean token", &["_v1_"], r"\bdo[opr]_v1_[a-f0-9]{64,}"),
    shape("Databricks token", &["dapi"], r"\bdapi[a-f0-9]{32}\b"),
    shape("HashiCorp Vault token", &["hvs.", "hvb."], r"\bhv[sb]\.[\w-]{24,}"),
    shape("Tailscale key", &["tskey-"], r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}"),
    shape("Atlassian token", &["ATATT3"], r"ATATT3[\w=-]{100,}"),
    shape("Linear key", &["lin_api_"], r"lin_api_[A-Za-z0-9]{40,}"),
    shape("Notion token", &["ntn_"], r"\bntn_[A-Za-z0-9]{40,}"),
    shape("age key", &["AGE-SECRET-KEY-1"], r"AGE-SECRET-KEY-1[A-Z0-9]{58,}"),
    shape("JSON web token", &[".eyJ"], r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}"),
    shape(
        "bearer token",
        &["earer "],
        r#"(?i)authorization["']?: ?["']?bearer (?<secret>[\w~+/-]{20,}(?:\.[\w~+/-]+)*=*)"#,
    ),
    shape("password", &["://"], URL_PASSWORD),
    shape("password", &["assword="], r#"[?&](?<user>)[Pp]assword=(?<secret>[^\s&;"'<>`|)]+)"#),
];

const fn shape(kind: &'static str, marks: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape { kind, marks, pattern }
}
