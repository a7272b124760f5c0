//! Takes the quoted history and the signature out of a mail's text.

const WROTE: &[&str] = &[
    "wrote",
    "writes",
    "schrieb",
    "a écrit",
    "escribió",
    "ha scritto",
    "schreef",
    "escreveu",
    "skrev",
    "kirjoitti",
    "napisał",
    "пишет",
    "написал",
    "写道",
];

const OPENERS: &[&str] = &["on ", "am ", "le ", "el ", "il ", "op ", "em ", "den ", "at ", "在"];

const FROM: &[&str] = &["from", "von", "de", "da", "van", "från", "fra", "от", "发件人", "差出人"];

const HEADERS: &[&str] = &[
    "sent",
    "date",
    "to",
    "cc",
    "subject",
    "gesendet",
    "datum",
    "an",
    "betreff",
    "envoyé",
    "à",
    "objet",
    "enviado",
    "enviado el",
    "para",
    "asunto",
    "inviato",
    "oggetto",
    "verzonden",
    "aan",
    "onderwerp",
    "отправлено",
    "кому",
    "тема",
    "发送时间",
    "收件人",
    "主题",
];

const ORIGINAL: &[&str] = &[
    "original message",
    "ursprüngliche nachricht",
    "message d'origine",
    "mensaje original",
    "reply message",
    "исходное сообщение",
];

const FORWARDED: &[&str] =
    &["forwarded message", "weitergeleitete nachricht", "message transféré", "mensaje reenviado"];

/// What a writer says who has put the answers into the mail below.
const ANSWERS_WITHIN: &[&str] = &[
    "answers inline",
    "comments inline",
    "replies inline",
    "see inline",
    "inline below",
    "answers below",
    "comments below",
];

fn is_quote(line: &str) -> bool {
    line.trim_start().strip_prefix('>').is_some_and(|rest| !rest.starts_with('='))
}

fn header_of(line: &str) -> Option<String> {
    line.split_once([':', '：'])
        .filter(|(name, _)| name.len() < 30)
        .map(|(name, _)| name.trim_matches([' ', '*', '\u{a0}']).to_lowercase())
}

/// Outlook quotes without marks: a rule or a block of headers, and then the whole earlier mail.
fn opens_unmarked_quote(lines: &[&str]) -> bool {
    let first = lines[0].trim().to_lowercase();
    let is_rule = first.len() >= 8 && first.chars().all(|c| matches!(c, '_' | '-' | '─'));
    let mut block = lines[usize::from(is_rule)..]
        .iter()
        .take(12)
        .filter(|line| !line.trim().is_empty())
        .take(5)
        .map(|line| header_of(line).unwrap_or_default());
    let opening = block.next().unwrap_or_default();
    let names: Vec<_> = [opening.clone()].into_iter().chain(block).collect();
    let among = |known: &[&str]| names.iter().filter(|name| known.contains(&name.as_str())).count();
    // A journey, too, has a From, a To and a Date.
    let of_mail = among(HEADERS) > among(&["to", "date", "an", "datum", "à"])
        || lines.iter().take(4).any(|line| line.contains('@'));
    let titled = first.starts_with("--") && ORIGINAL.iter().any(|title| first.contains(title));
    titled
        || (!first.is_empty()
            && (FROM.contains(&opening.as_str()) || HEADERS.contains(&opening.as_str()))
            && among(FROM) >= 1
            && among(HEADERS) >= 2
            && of_mail)
}

/// Whether it has another mail in it, headers and all.
pub fn encloses_mail(text: &str) -> bool {
    let lines: Vec<_> = text.lines().map(|line| line.strip_prefix('>').unwrap_or(line)).collect();
    (0..lines.len()).any(|at| lines[at].len() < 400 && opens_unmarked_quote(&lines[at..]))
}

/// Whether it has a line such as "Ana wrote:", which makes its quotes an earlier mail.
pub fn names_a_writer(text: &str) -> bool {
    let lines: Vec<_> = text.lines().collect();
    (0..lines.len()).any(|at| lines[at].len() < 400 && attribution(&lines[at..]).is_some())
}

/// A rule, and below it only a few lines about the mailing list.
fn opens_list_footer(lines: &[&str], of_list: bool) -> bool {
    let rule = lines[0].trim();
    if lines.len() > 12 || rule.len() < 2 || !rule.chars().all(|c| "_-=~".contains(c)) {
        return false;
    }
    // In a mail that came through no list, only the lines right below the rule count.
    let reach = if of_list { lines.len() } else { lines.len().min(4) };
    let footer = lines[..reach].join("\n").to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|sign| footer.contains(sign));
    has(&["to unsubscribe", "/listinfo/"])
        || (of_list && has(&["@", "http"]) && has(&["unsubscribe", "mailing list", "mailingliste", "-leave@"]))
}

/// How many lines at the start of `lines` are "On …, someone wrote:", which may wrap.
fn attribution(lines: &[&str]) -> Option<usize> {
    let first = lines[0].trim().to_lowercase();
    let dated = first.contains(|c: char| c.is_ascii_digit());
    let may_wrap = dated
        && (OPENERS.iter().any(|opener| first.starts_with(opener)) || first.starts_with(|c: char| c.is_ascii_digit()));
    (1..=lines.len().min(if may_wrap { 3 } else { 1 }))
        .take_while(|length| !lines[length - 1].trim().is_empty() && !is_quote(lines[length - 1]))
        .find(|&length| {
            let whole = lines[..length].join(" ").trim().to_lowercase();
            let quote_follows =
                lines[length..].iter().take(4).find(|line| !line.trim().is_empty()).is_some_and(|line| is_quote(line));
            let says_wrote = WROTE.iter().any(|verb| whole.contains(verb));
            // A sentence that ends before the attribution begins is the writer's own.
            let own_words = length > 1 && lines[0].trim_end().ends_with(['.', '!', '?']);
            whole.ends_with([':', '：'])
                && whole.len() < 300
                && !own_words
                && if quote_follows {
                    says_wrote || (dated && whole.contains('@'))
                } else {
                    says_wrote && may_wrap && whole.contains('@')
                }
        })
}

/// What the sender wrote, including answers between and below quotes, and anything forwarded.
/// If that is nothing, the text is returned as it is.
pub fn trim(text: &str, keeps_quotes: bool, of_list: bool) -> String {
    let lines: Vec<_> = text.lines().collect();
    let (mut kept, mut at, mut signing) = (Vec::new(), 0, false);
    while let Some(line) = lines.get(at) {
        let plain = if line.len() < 120 { line.trim().to_lowercase() } else { String::new() };
        let forwards = !is_quote(line)
            && (plain.starts_with('-') || plain.ends_with(':'))
            && FORWARDED.iter().any(|title| plain.contains(title));
        let unmarked = line.len() < 400 && opens_unmarked_quote(&lines[at..]);
        let answers_within = unmarked
            && kept
                .iter()
                .map(|own: &&str| own.to_lowercase())
                .any(|own| ANSWERS_WITHIN.iter().any(|hint| own.contains(hint)));
        if forwards || answers_within || (keeps_quotes && (unmarked || is_quote(line))) {
            kept.extend(lines[at..].iter().map(|line| line.strip_prefix('>').map_or(*line, str::trim_start)));
            break;
        }
        let attributed = if line.len() < 400 { attribution(&lines[at..]) } else { None };
        if unmarked || attributed.is_some_and(|length| !lines[at + length..].iter().take(4).any(|line| is_quote(line)))
        {
            break;
        }
        signing = (signing || *line == "-- " || opens_list_footer(&lines[at..], of_list))
            && !is_quote(line)
            && !["ps:", "ps ", "p.s."].iter().any(|start| plain.starts_with(start));
        let device = plain.split(' ').count() <= 6
            && ["sent from my ", "get outlook for "].iter().any(|start| plain.starts_with(start));
        let repeats_gap = plain.is_empty() && line.len() < 120 && kept.last().is_none_or(|last: &&str| last.is_empty());
        if !(signing || device || repeats_gap || attributed.is_some() || is_quote(line)) {
            kept.push(line.trim_end());
        }
        at += attributed.unwrap_or(1);
    }
    let kept = kept.join("\n");
    (if kept.trim().is_empty() { text } else { &kept }).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_senders_own_words_stay_and_nothing_else() {
        for (mail, own) in [
            ("Yes.\n\nOn Mon, 2 Mar 2026 at 10:00, Ana Silva <\nana@a.example> wrote:\n\n> Ship?", "Yes."),
            ("Am 02.03.2026 um 10:00 schrieb Ana:\n> Wann?\nMontag.\n> Wo?\nHier.", "Montag.\nHier."),
            (
                "Oui.\n\n________________________________\nDe : Ana\nEnvoyé : lundi\nÀ : Bo\nObjet : x\n\nOn livre ?",
                "Oui.",
            ),
            ("Done.\n-- \nBo, Acme Ltd\n", "Done."),
            ("On 3 May we ship.\nAna wrote:\n> When?", "On 3 May we ship."),
            ("Here is what the vendor wrote:\nPrices rise.", "Here is what the vendor wrote:\nPrices rise."),
            ("Go\nFrom: Bern\nTo: Rome\nDate: 3 May\n>= 2 bags", "Go\nFrom: Bern\nTo: Rome\nDate: 3 May\n>= 2 bags"),
            ("Bug\n---\nThe unsubscribe link is down.", "Bug\n---\nThe unsubscribe link is down."),
            ("Done.\n-- \nBo\nPS: Prices rise.", "Done.\nPS: Prices rise."),
            ("Use inline CSS.\n\nFrom: Ana\nSent: Monday\nTo: Bo\n\nWhich?", "Use inline CSS."),
            (
                "Plan\n---\nShip.\nBill.\nTest.\nAdd a way to unsubscribe.",
                "Plan\n---\nShip.\nBill.\nTest.\nAdd a way to unsubscribe.",
            ),
            ("> only a quote", "> only a quote"),
        ] {
            assert_eq!(trim(mail, false, false), own);
        }
        let forward = "See below.\n\nFrom: Ana\nSent: Monday\nTo: Bo\n\nPrices rise.";
        assert_eq!(trim(forward, true, false), forward);
        let answered = "Answers inline.\n\nFrom: Ana\nSent: Monday\nTo: Bo\n\nWhen? Friday.";
        assert_eq!(trim(answered, false, false), answered);
    }
}
