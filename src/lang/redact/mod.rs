//! Removes what must never be stored or sent: `<private>` spans and secrets.
//!
//! Secrets are known by their shape (a provider's prefix, a key block) or by their place (after
//! `password =`, inside a URL). Randomness alone is no evidence, so commit hashes and UUIDs stay.

mod assignments;
mod cookies;
mod nearby;
mod patterns;
mod private;
mod seeds;
mod spoken;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub use private::drop_private;

use self::assignments::mask_assignments;
use self::cookies::mask_cookies;
use self::nearby::{mask_nearby, mask_pairs};
use self::patterns::{MASK, is_placeholder, pattern};
use self::seeds::mask_seed_phrases;
use self::spoken::mask_spoken;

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
    r#"\bcurl\b(?:[^\n]|\\\r?\n){0,200}?[ \t](?:-[A-Za-z]*[uU]|--user|--proxy-user)[ \t=]*["']?[\w.@/-]*:([^ \t\r\n"']+)"#,
    // A key in the place of the user's name.
    r#"\bcurl\b(?:[^\n]|\\\r?\n){0,200}?[ \t](?:-[A-Za-z]*u|--user)[ \t=]*["']?([\w.-]{16,}):(?:[ \t\r\n"']|$)"#,
    r#"\b(?:auth[ \t]*=[ \t]*|\w*(?:Basic|Digest)Auth)\([ \t]*[^,()\n]{1,80},[ \t]*["']([^"'\n]{3,})["']"#,
    r#"\b(?:echo|printf)[ \t]+(?:-n[ \t]+)?["']?([^ \t\r\n"'|]{3,})["']?[ \t]*\|[ \t]*(?:sudo(?:[ \t]+-\w+)*?[ \t]+-\w*S|[^\n|]{0,80}--password-stdin)"#,
    r#"\becho[ \t]+["']?\w+:([^ \t\r\n"'|]{3,})["']?[ \t]*\|[ \t]*(?:sudo[ \t]+)?chpasswd"#,
    r#"\b(?:sqlplus|expdp|impdp|rman)[ \t]+(?:-\w+[ \t]+)*\w+/["']?([^ \t\r\n"'@]{3,})"#,
    r#"\bhtpasswd[ \t]+(?:-\w+[ \t]+)*?-\w*b\w*(?:[ \t]+[^ \t\r\n|>;&]+){1,2}[ \t]+["']?([^ \t\r\n"'|>;&]{3,})"#,
    r#"\b(?:mongosh|mongodump|mongorestore|mysqladmin|(?:az|oc|podman|registry) login)\b[^\n;&|]{0,120}?[ \t]-p[ \t]*["']?([^ \t\r\n"']{3,})"#,
    r#"\b(?:sqlcmd|zip|unzip)[ \t](?:[^\n;&|]{0,120}?[ \t])?-P[ \t]+["']?([^ \t\r\n"']{3,})"#,
    r#"\bldap[a-z]+\b[^\n;&|]{0,120}?[ \t]-w[ \t]+["']?([^ \t\r\n"']{3,})"#,
    r#"\b(?:smbclient|lftp|https?)[ \t](?:[^\n;&|]{0,120}?[ \t])?-[Uua][ \t]+["']?[\w.@-]+[%,:]([^ \t\r\n"']{3,})"#,
    r#"(?:[ \t]-(?:store|key)pass[ \t]+|\brequirepass[ \t]+|\bpsk=|\bsudo -S[^\n;&|]{0,120}<<<[ \t]*)["']?([A-Za-z]*[^A-Za-z \t\r\n"'`,.][^ \t\r\n"']{2,})"#,
    r"\bmachine[ \t]+[\w.-]+[ \t\r\n]+login[ \t]+[^ \t\r\n]+[ \t\r\n]+password[ \t]+([^ \t\r\n]{3,})",
    // The lines of `.netrc`, `.pgpass` and `.npmrc`.
    r"\blogin[ \t]+[^ \t\r\n]+[ \t\r\n]+password[ \t]+([A-Za-z]*[^A-Za-z \t\r\n,.][^ \t\r\n]{2,})",
    r#"(?:\b[\w.-]+:\d{4,5}|\*:\*):[A-Za-z*][\w-]*:[A-Za-z*][\w.-]*:([^ \t\r\n"']{3,})"#,
    r#"\b_auth[ \t]*=[ \t]*["']?([A-Za-z0-9+/]{12,}=*)"#,
    r"(?i:app password)[^\n]{0,20}?[:= ] ?((?:[a-z]{4} ){3}[a-z]{4})(?:[.\r\n]|$)",
    r#"\b[A-Z_]*(?:SALT|PEPPER|_PW)=["']?([^ \t\r\n"']{8,})"#,
    r#"(?i:passphrase)(?:[ \t]*[:=]|[ \t]is:)[ \t]*((?:[A-Za-z]{3,}[ -]){3,7}[A-Za-z]{3,})[ \t]*(?:\r?\n|$)"#,
    r#"\b(?:mysql|mysqldump|mariadb)\b(?:[^\n]|\\\r?\n){0,200}?[ \t]-p["']?([^ \t\r\n"']{3,})"#,
    r#"\b(?:sshpass|docker login[^\n]{0,80}?)[ \t]+-p[ \t]*["']?([^ \t\r\n"']{3,})"#,
    r#"\bredis-cli\b[^\n]{0,80}?[ \t]-a[ \t]+["']?([^ \t\r\n"']{3,})"#,
    r#"\bhttp-basic\.[\w.-]+[ \t]+[\w.@-]+[ \t]+["']?([A-Za-z]*\d[^ \t\r\n"']{5,})"#,
    r"(?i:IDENTIFIED(?: WITH \w+)? BY|(?:WITH|LOGIN|ENCRYPTED) PASSWORD)[ \t]+'([^'\n]{3,})'",
    r#"\bdefine\([ \t]*["']\w*(?:PASSWORD|SECRET|AUTH_KEY|API_KEY|_SALT)["'][ \t]*,[ \t]*["']([^"'\n]{4,})"#,
    r#"(?:PASSWORD|SECRET|TOKEN|API_KEY)["']?,?[ \t\r\n]+"?value"?[:=][ \t]*["']?([^ \t\r\n"']{4,})"#,
    r"\w:([^ \t\r\n:]{3,})@(?:tcp|unix)\(",
    r"https://([A-Za-z0-9]{20,})@",
    r"(?:[?&](?:sig|X-Amz-Signature)|\b(?:PHPSESSID|JSESSIONID|sessionid))=([\w%+/=-]{16,})",
    r#"(?:"auth":[ \t]*"|client-key-data:[ \t]*)([A-Za-z0-9+/]{20,}=*)"#,
    r"<(?i:password|secret|api_?key|token)>(?:<!\[CDATA\[)?([^<\]\n]{3,})(?:\]\]>)?</",
];

static KEY_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let label = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----";
    // A block that lost its last line still loses everything that looks like key material.
    pattern(&format!(r"-----BEGIN {label}(?:(?s:.*?)-----END {label}|(?:(?:[ \t\r\n>]|\\n)*[A-Za-z0-9+/=]{{16,}})*)"))
});

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(\b|_|\\n)(?:{})", PROVIDER_TOKENS.join("|"))));

static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(&SECRET_PLACES.join("|")));

/// A card's number in its groups, or in one piece after the word for it.
static CARD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b([3-6]\d{3}(?:(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{5}))\b|(?i:card)[^0-9\n]{0,20}([3-6]\d{14,15})\b")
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
    let text = CARD.replace_all(&text, |found: &Captures| {
        let number = found.get(1).or(found.get(2)).map(|number| number.as_str()).filter(|one| has_check_digit(one));
        number.map_or_else(|| found[0].to_owned(), |number| found[0].replace(number, MASK))
    });
    mask_nearby(&mask_spoken(&mask_assignments(&mask_cookies(&mask_seed_phrases(&mask_pairs(&text))))))
}

/// Luhn's check, which every payment card's number passes.
fn has_check_digit(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let sum: u32 =
        digits.enumerate().map(|(at, digit)| if at % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 }).sum();
    sum.is_multiple_of(10)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built at run time, so that no scanner takes this file for a leak.
    fn random(rng: &mut fastrand::Rng, length: usize) -> String {
        format!("a1{}", (2..length).map(|_| rng.alphanumeric()).collect::<String>())
    }

    #[test]
    fn phrases_and_card_numbers_are_masked_and_other_numbers_stay() {
        let words = "orbit maple canyon velvet ".repeat(3);
        for (text, masked) in [
            (format!("my seed phrase is {words}"), "my seed phrase is [REDACTED] "),
            (format!("MNEMONIC=\"{}\"", words.trim()), "MNEMONIC=\"[REDACTED]\""),
            ("passphrase: orbit maple canyon velvet".into(), "passphrase: [REDACTED]"),
            ("SMTP app password: qzkw mpvd hrtx bnlc".into(), "SMTP app password: [REDACTED]"),
            ("paid with 4111 1111 1111 1111 today".into(), "paid with [REDACTED] today"),
            ("order 4111 1111 1111 1112".into(), "order 4111 1111 1111 1112"),
        ] {
            assert_eq!(clean(&text), masked);
        }
        for ordinary in [
            "docker run --name mongo -p 27017:27017 mongo:7",
            "sqlcmd -w 200",
            "the seed phrase is never stored and must not leave the device when the user signs out again",
        ] {
            assert_eq!(clean(ordinary), ordinary);
        }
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
        ("curl -su admin:{} https://example.com", 8),
        ("curl -u {}: https://example.com", 20),
        ("requests.get(url, auth=('ana', '{}'))", 8),
        ("echo {} | sudo -S apt update", 8),
        ("echo '{}' | docker login -u ana --password-stdin", 8),
        ("echo ana:{} | chpasswd", 8),
        ("sqlplus shop/{}@db", 8),
        ("htpasswd -bc .htpasswd ana {}", 8),
        ("mongosh -u ana -p {}", 8),
        ("mysqladmin -uroot -p{} ping", 8),
        ("helm registry login -u ana -p {}", 8),
        ("smbclient //files/shop -U ana%{}", 8),
        ("zip -P {} a.zip a", 8),
        ("keytool -list -storepass {}", 8),
        ("sudo -S apt update <<< '{}'", 8),
        ("requirepass {}", 8),
        ("machine api.shop.example login ana password {}", 8),
        ("db.shop.example:5432:shop:ana:{}", 8),
        ("_auth={}", 16),
        ("HASH_SALT={}", 12),
        ("DB_PW={}", 8),
        ("the staging login is ana@shop.example / Zq7v{}", 8),
        ("creds: ana:Zq7v{}", 8),
        ("smtp.login('ana@shop.example', 'Zq7v{}')", 8),
        ("mysqli_connect('localhost','root','Zq7v{}','shop')", 8),
        ("DriverManager.getConnection(url, \"ana\", \"Zq7v{}\")", 8),
        ("mysql -u root -p{} shop", 8),
        ("<password><![CDATA[{}]]></password>", 8),
        ("DB_PASSWORD={}", 8),
        ("Cookie: lang=en; sid={}", 24),
        ("Set-Cookie: front={}; Path=/", 24),
        ("curl https://shop.example -b 'sid={}'", 24),
        ("-H \"cookie: sid={}\"", 24),
        ("{\"Cookie\": \"sid={}; a=b\"}", 24),
        ("document.cookie = 'sid={}'", 24),
        ("get(url, cookies={'sid': '{}'})", 24),
        ("res.cookie('sid', '{}')", 24),
        ("\"cookies\": [\n {\n  \"name\": \"sid\",\n  \"value\": \"{}\"\n }\n]", 24),
        (".shop.example\tTRUE\t/\tFALSE\t0\tsid\t{}", 24),
        ("Cookie:\n  sid={}", 24),
        (".shop.example\tTRUE\t/\tFALSE\t0\tshop:sid\t{}", 24),
        ("Cookie: sid={}==|1700000000|ab", 22),
        ("Cookie: s={}==--a8f3", 22),
        ("Cookie: sid=2026-03-02-{}", 22),
        ("$CURL -s \\\n -b \"lang=en; sid={}\"", 24),
        ("setcookie (\"sid\", \"{}\")", 24),
        ("Passwort: **{}**", 8),
        ("Salasana on {}", 8),
        ("cookie\nsid={}; lang=en", 24),
        ("cookies:\n  sid: {}", 24),
        ("**Cookie**: wp=ana@shop.example|{}", 24),
        ("my session cookie is {}", 24),
        ("sid\t{}\t.shop.example\t/\tSession", 24),
        ("{\n \"name\": \"Cookie\",\n \"value\": \"sid={}; lang=en\"\n}", 24),
        ("{\n \"value\": \"{}\",\n \"name\": \"sid\",\n \"httpOnly\": true\n}", 24),
        ("headers['Cookie'] = 'sid={}'", 24),
        ("session.cookies.set(\"sid\", \"{}\")", 24),
        ("$_COOKIE['sid'] = '{}';", 24),
        ("&http.Cookie{Name: \"sid\", Value: \"{}\"}", 24),
        ("aws configure set aws_secret_access_key wJ/{}", 37),
        ("The password for the database is {}", 6),
        ("La contraseña del servidor es {}", 6),
        ("Пароль от базы: {}", 6),
        ("Mot de passe\u{a0}: « {} »", 6),
        ("**Kennwort:** „{}“", 6),
        ("'passwort' => '{}'", 6),
        ("密码改成了{}", 6),
        ("비밀번호는 {}입니다", 6),
        ("كلمة المرور: {}", 6),
        ("数据库密码是{},请保密", 8),
        ("Пароль: {}", 8),
        ("le mot de passe est {}", 8),
        ("パスワード:{}", 8),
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
        ("define('DB_PASSWORD', '{}');", 6),
        ("- name: DB_PASSWORD\n  value: {}", 6),
        ("<env name=\"DB_PASSWORD\" value=\"{}\"/>", 6),
        ("CREATE USER shop IDENTIFIED BY '{}';", 6),
        ("ALTER USER shop WITH PASSWORD '{}';", 6),
        ("sshpass -p {} ssh deploy@shop.example", 6),
        ("redis-cli -h cache -a {} ping", 6),
        ("docker login -u me -p {} registry.example", 6),
        ("composer config http-basic.repo.example public {}", 12),
        ("mysql -u root \\\n  -p{} shop", 6),
        ("root:{}@tcp(db:3306)/shop", 6),
        ("https://{}@git.example/a/b.git", 24),
        ("https://files.example/a?sv=2020&sig={}", 24),
        ("Cookie: PHPSESSID={}", 24),
        ("\"auth\": \"{}\"", 24),
        ("The password for the staging site is Zq7v{}", 8),
        ("| Password | Zq7v{} |", 8),
        ("*Password:* Zq7v{}", 8),
        ("Password:\nZq7v{}", 8),
        ("const apiKey: string = \"Zq7v{}\";", 8),
        ("setPassword(\"Zq7v{}\")", 8),
        ("machine api.example login me password Zq7v{}", 8),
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
        for line in [
            "PASSWORD=swordfish",
            "password: swordfish",
            "db_password: SwordFish",
            "DB_PASS=sword.fish",
            "Passwort: Sonnenblume",
            "Пароль: Привет2024!",
            "Senha: Kx(4birke",
            "Passwort: P@ssw0rd.2024",
            "Passwort: 123456!",
            "Passwort: 1234-5678",
            "Passwort: 12-monkeys",
            "Passwort: -Xk29fjq",
            "Das Passwort ist 2024-Sommer",
            "Das Passwort ist 4711",
            "密码：123456!@#",
            "密码是1234",
            "the password is sha1-Geheim!",
        ] {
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
            "fields = ['password', 'address2'] and password: str = field(default=None)",
            "Each password is hashed with Argon2id, and the token is signed by Base64UrlSha256",
            "The password reset for Ana@shop24.example went out. Build X9f3Kq7Lm2 has it",
            "The tests pass on build X9f3Kq7Lm2, and the token for OAuth2Client expires",
            "The password is base64 encoded. The admin password is 2FA-protected, and a password is `required`",
            "git checkout -b hotfix && make RELEASE=2026.03.02-rc1; gunicorn -b :80 --config=conf/gunicorn2.py",
            "Accept cookies (see ticket=SHOP-2026-00412). We set a cookie, and version=2.4.7-p3-build12",
            "Set-Cookie: lang=en; Domain=shop2.example.com; seen=2026-03-02T10:00",
            "Das Passwort ist 12-stellig. La contraseña es argon2id. 密码是base64编码的。Passwort ist 2026 abgelaufen",
            "Passwort: mindestens 8 Zeichen. The password for user42 expired. Passwort-Reset für kunde17",
            "The password for staging moved to 1Password. The password for root is stored on server01",
            "Palabra clave: utf8mb4. Ele desenha 3D-plots. 암호화: AES256GCM. It gave TRUE 3 more warnings",
            "The login page uses OAuth2PKCEv2Flow, and login broke in index-B4x9Qz1k.js on Win10x64Pro",
            "In C++ use List<Private> here. Prices rise in May.",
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
