//! Removes what must never be stored or sent: `<private>` spans and secrets.
//!
//! Secrets are known by their shape (a provider's prefix, a key block) or by their place (after
//! `password =`, inside a URL). Randomness alone is no evidence, so commit hashes and UUIDs stay.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[REDACTED]";

const PROVIDER_TOKENS: &[&str] = &[
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",
    r"sk-[A-Za-z0-9]{20,}",
    r"(?:sk|rk)_(?:live|test)_[A-Za-z0-9]{10,}",
    r"whsec_[A-Za-z0-9+/=]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|ptt|rt|dt)-[\w-]{16,}",
    r"(?:xox[abceoprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    r"(?:npm|hf|gsk|r8|lin_api|ntn)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{30,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    r"do[opr]_v1_[a-f0-9]{40,}",
    r"(?:dckr_pat|sntry[su]|glsa)_[\w+/=-]{20,}",
    r"hvs\.[\w-]{24,}",
    r"ATATT[\w=-]{30,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    r"\d{8,10}:AA[\w-]{33}",
    r"eyJ[\w-]{6,}\.[\w-]{3,}\.[\w-]*",
];

/// Patterns whose one capture group is the secret.
const SECRET_PLACES: &[&str] = &[
    r#"://[^ \t\r\n/:@"'<>]*:([^ \t\r\n/"'<>]+)@"#,
    // With a slash in the password, which a port and a path must not be taken for.
    r#"://[^ \t\r\n/:@"'<>\[]+:([0-9]*[^0-9. \t\r\n/"'<>@?#][^ \t\r\n"'<>@]*[^ \t\r\n/"'<>@])@"#,
    r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})",
    r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})",
    r#"(?i:authorization)["']?[ \t]*[:=][ \t]*["']?(?i:bearer|basic|token)[ \t]+([\w.~+/=-]{6,})"#,
    r"\bBearer[ \t]+([\w.~+/=-]{24,})",
    r#"\bcurl\b[^\n]{0,200}?[ \t](?:-u|--user)[ \t=]*["']?[\w.@-]+:([^ \t\r\n"']+)"#,
    r#"\b(?:mysql|mysqldump|mariadb)\b[^\n]{0,200}?[ \t]-p["']?([^ \t\r\n"']{3,})"#,
    r"<(?i:password|secret|api_?key|token)>(?:<!\[CDATA\[)?([^<\]\n]{3,})(?:\]\]>)?</",
];

const SECRET_WORDS: &str = "(?:api|access|account|auth|private|secret|signing|encryption|crypt|license|master|app|client)[_ -]?key|\
    password|passwd|passphrase|pass|pwd|secret|token|credentials?";
/// After a secret's name, these only say which one it is.
const QUALIFIERS: &[&str] = &["prod", "production", "live", "staging", "stage", "dev", "test", "local", "old", "new"];
/// What follows `password:` in code and prose.
const NO_PASSWORDS: &[&str] = &["string", "boolean", "optional", "missing", "invalid", "incorrect"];

/// Compiles a pattern in which `\w`, `\d`, `\b` and caseless letters mean ASCII only, which keeps
/// it on the fast engine.
fn pattern(source: &str) -> Regex {
    let ascii = source
        .replace(r"[\w", "[0-9A-Za-z_")
        .replace(r"\w", "[0-9A-Za-z_]")
        .replace(r"\d", "[0-9]")
        .replace(r"\b", r"(?-u:\b)")
        .replace("(?i:", "(?i-u:");
    Regex::new(&ascii).expect("redaction patterns are fixed and tested")
}

static PRIVATE_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(/?)(?i:private)(?:[ \t][^<>\n]{0,200})?>"));
static KEY_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let label = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----";
    // A block that lost its last line still loses everything that looks like key material.
    pattern(&format!(r"-----BEGIN {label}(?:(?s:.*?)-----END {label}|(?:(?:[ \t\r\n>]|\\n)*[A-Za-z0-9+/=]{{16,}})*)"))
});
static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(\b|_|\\n)(?:{})", PROVIDER_TOKENS.join("|"))));
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(&SECRET_PLACES.join("|")));
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let link = r#"[ \t]*(?:=>|:=|[:=])[ \t]*|[ \t]+(?:is|was)[ \t]+|[ \t]+"#;
    pattern(&format!(
        r#"(?:(?<word>(?i:{SECRET_WORDS}))(?<suffix>[_-][\w-]{{1,20}}|\d{{1,3}})?|[_"'-](?i:key))(?:\\?["'`\]*]){{0,2}}(?<link>{link})"#
    ))
});

/// The text without its private spans, and with each secret masked.
pub fn clean(text: &str) -> String {
    let text = drop_private(text);
    let text = if text.contains("PRIVATE KEY") { KEY_BLOCK.replace_all(&text, MASK) } else { Cow::Borrowed(&*text) };
    let text = TOKEN.replace_all(&text, |found: &Captures| format!("{}{MASK}", &found[1]));
    let text = PLACE.replace_all(&text, |found: &Captures| {
        let whole = found.get_match();
        match found.iter().skip(1).flatten().next().filter(|secret| !is_placeholder(secret.as_str())) {
            Some(secret) => {
                let (start, end) = (secret.start() - whole.start(), secret.end() - whole.start());
                format!("{}{MASK}{}", &whole.as_str()[..start], &whole.as_str()[end..])
            }
            None => whole.as_str().to_owned(),
        }
    });
    mask_assignments(&text)
}

/// Spans nest, and one that is never closed runs to the end, unless its tag is only mentioned in backticks.
pub fn drop_private(text: &str) -> Cow<'_, str> {
    if !text.contains('<') {
        return Cow::Borrowed(text);
    }
    let (mut kept, mut from, mut depth) = (String::new(), 0, 0usize);
    let last_closing = PRIVATE_TAG.find_iter(text).filter(|tag| tag.as_str().starts_with("</")).last();
    let last_closing = last_closing.map(|tag| tag.start());
    for tag in PRIVATE_TAG.captures_iter(text) {
        let whole = tag.get_match();
        let in_code = text[..whole.start()].ends_with('`') && text[whole.end()..].starts_with('`');
        if in_code && last_closing.is_none_or(|at| at < whole.start()) {
            continue;
        }
        if depth == 0 {
            kept.push_str(&text[from..whole.start()]);
        }
        depth = if tag[1].is_empty() { depth + 1 } else { depth.saturating_sub(1) };
        from = whole.end();
    }
    if depth == 0 {
        kept.push_str(&text[from..]);
    }
    Cow::Owned(kept)
}

fn mask_assignments(text: &str) -> String {
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for name in SECRET_NAME.captures_iter(text) {
        let whole = name.get_match();
        if whole.start() < from {
            continue;
        }
        let (offset, value, quoted) = value_at(&text[whole.end()..]);
        if is_secret(text, &name, value, quoted) {
            masked.push_str(&text[from..whole.end() + offset]);
            masked.push_str(MASK);
            from = whole.end() + offset + value.len();
        }
    }
    masked + &text[from..]
}

/// The value that `rest` starts with: where it begins, its text, and whether it was quoted.
fn value_at(rest: &str) -> (usize, &str, bool) {
    let rest = &rest[..rest.floor_char_boundary(4096)];
    for quote in ["\\\"", "\"", "'", "`"] {
        if let Some(inner) = rest.strip_prefix(quote) {
            let unescaped =
                |end: &usize| inner[..*end].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0;
            let end = inner.match_indices(quote).map(|(end, _)| end).find(unescaped);
            return match end.filter(|&end| !inner[..end].contains('\n')) {
                Some(end) => (quote.len(), &inner[..end], true),
                None => (quote.len(), inner.split(char::is_whitespace).next().unwrap_or(""), false),
            };
        }
    }
    let word = rest.split(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`')).next().unwrap_or("");
    (0, word.trim_end_matches([',', ';', '.', ')', '}', '\\']), false)
}

fn is_secret(text: &str, name: &Captures, value: &str, quoted: bool) -> bool {
    let (link, whole) = (&name["link"], name.get_match());
    // `NAME=value` is a line of a shell or an env file, where nothing is an expression.
    let is_variable = link == "=" && !whole.as_str().contains(char::is_lowercase) && !value.contains("env");
    if value.len() < 4 || is_placeholder(value) || (!quoted && !is_variable && is_code(value)) {
        return false;
    }
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !value.contains(' ');
    let located = value.starts_with(['/', '.', '~']) || value.contains("://");
    let random = mixed && value.len() >= 16 && !located;
    let odd = mixed || value.trim_end_matches(['!', '?', ':']).contains(['!', '@', '#', '$', '%', '^', '&', '*', '+']);
    let assigned = link.contains([':', '=']);
    let Some(word) = name.name("word").map(|word| word.as_str().to_ascii_lowercase()) else {
        return assigned && is_key_material(value);
    };
    let stem = text[..whole.start()].rsplit(|c: char| !(c.is_ascii_alphanumeric() || "_-".contains(c))).next();
    let stem = stem.unwrap_or("");
    // "bypass: true", "first pass: 12ms" and "PWD=/srv" hold no password; "DB_PASS=…" does.
    if (word == "pass" && !stem.ends_with(['_', '-']) && !(stem.is_empty() && (quoted || link == "=")))
        || (word == "pwd" && value.starts_with('/'))
    {
        return false;
    }
    let suffix = name.name("suffix").map_or("", |suffix| suffix.as_str());
    let last = suffix.rsplit(['_', '-']).next().unwrap_or("").to_ascii_lowercase();
    let is_password = [&word, &last].iter().any(|part| part.starts_with("pass") || *part == "pwd");
    let names_the_secret = last.bytes().all(|byte| byte.is_ascii_digit())
        || ["key", "token", "secret", "password", "pass"].iter().chain(QUALIFIERS).any(|known| *known == last);
    if !names_the_secret {
        let names_something_else = ["id", "commit", "sha", "hash", "name", "env", "file", "path", "url"];
        return assigned && random && !names_something_else.contains(&last.as_str());
    }
    let numeric = value.bytes().all(|byte| byte.is_ascii_digit());
    let plain_word = || {
        let is_word =
            value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_alphabetic()) && !value.ends_with("ed");
        let opens_line =
            text[..whole.start()].trim_end_matches([' ', '\t', '-']).chars().next_back().is_none_or(|c| c == '\n');
        let ends_line = text[whole.end() + value.len()..].chars().next().is_none_or(|next| "\r\n".contains(next));
        let is_setting =
            if stem.is_empty() { opens_line && ends_line } else { ends_line || !value.contains(char::is_uppercase) };
        is_word && is_setting && !NO_PASSWORDS.contains(&value.to_ascii_lowercase().as_str())
    };
    match link.trim() {
        "" => stem.starts_with("--") && !value.starts_with('-') && (odd || quoted),
        "is" | "was" => (is_password && (odd || quoted)) || (random && !is_hash_or_uuid(value)),
        _ if is_password => quoted || odd || numeric || link == "=" || plain_word(),
        _ => {
            !numeric
                && value.len() >= 8
                && (odd || (!value.contains(' ') && (quoted || link == "=" || value.len() >= 20)))
        }
    }
}

/// Most things called a key belong to a map or a cache, so the value itself must look like a secret.
fn is_key_material(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let (digits, letters) = (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic));
    let is_base64 =
        count(u8::is_ascii_uppercase) > 0 && digits + letters + count(|byte| b"+/=".contains(byte)) == value.len();
    value.len() >= 20
        && digits.min(letters) >= 3
        && (is_base64 || digits + letters == value.len())
        && !is_hash_or_uuid(value)
}

fn is_hash_or_uuid(value: &str) -> bool {
    matches!(value.len(), 36 | 40 | 64) && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// A stand-in for a secret: a variable, a template slot, a row of stars, or our own mask.
fn is_placeholder(value: &str) -> bool {
    let variable = value.strip_prefix('$').is_some_and(|name| {
        let plain = |c: char| c.is_ascii_uppercase() || c == '_' || c.is_ascii_digit();
        name.starts_with(['{', '('])
            || name.chars().all(plain)
            || name.chars().all(|c| c.is_ascii_alphabetic() || "_->".contains(c))
    });
    variable
        || value.starts_with(MASK)
        || value.starts_with("{{")
        || value.starts_with("%env(")
        || (value.starts_with(['<', '{']) && value.ends_with(['>', '}']))
        || value.chars().all(|c| matches!(c, '*' | 'x' | 'X' | '.' | '…'))
        || ["true", "false", "null", "none", "undefined"].contains(&value.to_ascii_lowercase().as_str())
}

/// An expression rather than a literal: `get_token(user)`, `config.password`, `Option<String>`.
fn is_code(value: &str) -> bool {
    let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphabetic() || "_$&:".contains(c));
    let head = value.split(['(', '[', '<']).next().unwrap_or("");
    value.starts_with(['=', '>']) || ((head.len() < value.len() || head.contains('.')) && head.split('.').all(is_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built at run time, so that no scanner takes this file for a leak.
    fn random(rng: &mut fastrand::Rng, length: usize) -> String {
        format!("a1{}", (2..length).map(|_| rng.alphanumeric()).collect::<String>())
    }

    /// Each case is text around `{}`, and the length of the secret that goes there.
    const SECRETS: &[(&str, usize)] = &[
        ("sk-ant-api03-{}", 60),
        ("sk-proj-{}", 48),
        ("sk-{}", 48),
        ("sk_live_{}", 24),
        ("whsec_{}", 32),
        ("ghp_{}", 36),
        ("MY_ghp_{}", 36),
        ("github_pat_{}", 60),
        ("glpat-{}", 20),
        ("xoxb-1234567890-{}", 24),
        ("AIza{}", 35),
        ("npm_{}", 36),
        ("hf_{}", 34),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}", 43),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", 64),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n", 64),
        ("postgres://shop:{}@db.example/shop", 9),
        ("redis://:p@{}@cache.example", 9),
        ("https://hooks.slack.com/services/T0/B0/{}", 24),
        ("Authorization: Bearer {}", 12),
        ("curl -s -u admin:{} https://example.com", 8),
        ("mysql -u root -p{} shop", 8),
        ("<password><![CDATA[{}]]></password>", 8),
        ("DB_PASSWORD={}", 8),
        ("DB_PASSWORD_PROD={}", 10),
        ("DB_PASSWORD=Kx({}", 8),
        ("PASSWORD=\"ab\\\"{}\"", 8),
        ("SECRET_KEY={}", 10),
        ("AWS_SECRET_ACCESS_KEY=/{}", 39),
        ("STRIPE_KEY=42{}", 24),
        ("SSH_KEY_PASSPHRASE={}", 8),
        ("API_KEY_PASSWORD={}", 6),
        ("{\"password\":\"a {}\\\\\"}", 6),
        ("'crypt' => ['key' => '42{}']", 32),
        ("postgres://app:ab/{}@db.example/x", 8),
        ("export DB_PASS={}", 8),
        ("aws_secret_access_key = {}", 40),
        ("SECRET_KEY_BASE={}", 40),
        ("\"apiKey\": \"{}\"", 20),
        ("{\\\"client_secret\\\":\\\"{}\\\"}", 20),
        ("'password' => 'two {} words'", 6),
        ("password: {}", 8),
        ("**Password**: {}", 8),
        ("the staging password is {}.", 8),
        ("the API key is {}", 24),
        ("deploy --token {} --now", 12),
        ("https://example.com/hook?token={}", 16),
    ];

    #[test]
    fn a_secret_goes_wherever_it_stands() {
        let mut rng = fastrand::Rng::with_seed(1);
        let around = ["", "naïve 税金 ", "line\n", "(", "- ", "<b>bold</b> "];
        for _ in 0..20 {
            for (template, length) in SECRETS {
                let secret = random(&mut rng, *length);
                let (before, after) = (rng.choice(around).unwrap(), rng.choice(around).unwrap());
                let cleaned = clean(&format!("{before}{} {after}kept.", template.replace("{}", &secret)));
                assert!(!cleaned.contains(&secret) && cleaned.contains(MASK), "{template}: {cleaned}");
                assert!(cleaned.starts_with(before) && cleaned.ends_with("kept."), "{cleaned}");
                assert_eq!(clean(&cleaned), cleaned);
            }
        }
        assert_eq!(clean(&format!("id AKIA{}.", "Q7".repeat(8))), "id [REDACTED].");
        for line in ["PASSWORD=swordfish", "password: swordfish", "db_password: SwordFish", "DB_PASS=sword.fish"] {
            assert!(clean(line).ends_with(MASK), "{line}");
        }
    }

    #[test]
    fn ordinary_technical_text_stays() {
        for text in [
            "fixed in 41687af3c9d2e1b07a5f4c8e9d6b3a2f1e0c7d85",
            "session 99a15236-9620-475a-a5c9-b2f2ced937ff",
            "the token was 41687af3c9d2e1b07a5f4c8e9d6b3a2f1e0c7d85",
            "token_id=99a15236-9620-475a-a5c9-b2f2ced937ff",
            "max_tokens = 4096 and token_count: 12000",
            "password: String, token: Option<String>",
            "password = os.environ[\"DB\"] or config.password",
            "token = get_token(user)",
            "PASSWORD=$DB_PASSWORD TOKEN=${GH_TOKEN} secret={{ vault }}",
            "--password-env IMAP_PASSWORD",
            "The password is stored in the vault. The secret: nobody reads it.",
            "postgres://shop:${PASSWORD}@db and https://example.com:8443/a@b and git@github.com:a/b",
            "first pass: 120ms, bypass=enabled, PWD=/srv/shop",
            "task-runner-for-the-nightly-import and disk-usage-report-generator",
            "if token == expected_value2",
            "password_encryption = scram-sha-256, SECRET_REGION=eu-west-1, CACHE_KEY=CatalogProductListV2Store",
            "DB_PASSWORD=process.env.DB_PASSWORD s3_key=exports/2026/03/orders1 Forgot password: broken",
            "http://localhost:$PORT/@vite/client docker://alpine:3.19/foo@sha256:abcd",
            "cache_key=product_1234_store_5_v2 and sort key: created_at, TOKEN_TTL=3600",
            "Wrap it in a `<private>` tag. password: String",
        ] {
            assert_eq!(clean(text), text);
        }
    }

    #[test]
    fn private_spans_nest_and_fail_closed() {
        assert_eq!(clean("a<private>x<PRIVATE>y</private>\nz</Private>b"), "ab");
        assert_eq!(clean("a <private>never closed"), "a ");
        assert_eq!(clean("a</private>b"), "ab");
    }
}
