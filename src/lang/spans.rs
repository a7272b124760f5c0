//! Cuts a text into spans: one to three sentences, or one list item. Hooks say spans, not turns.

use super::{prose, terms};
use crate::base::text;

/// In bytes. Sentences are joined up to this length.
const SPAN: usize = 320;

/// In characters. A single sentence is cut here.
const LONGEST_SENTENCE: usize = 640;

/// In bytes. A code block this short is a command or a value, and joins the words that lead to it.
const SHORT_CODE: usize = 140;

/// How an agent announces or proposes its next step, or hands the turn back.
const NARRATION: [&str; 25] = [
    "my plan",
    "i'd ",
    "i propose",
    "let me",
    "let's",
    "now let",
    "now i'",
    "now i need",
    "first, let",
    "first let",
    "next, let",
    "next i",
    "next, i",
    "i'll",
    "i will",
    "i'm going to",
    "i am going to",
    "i need to",
    "i can see",
    "i see ",
    "now i see",
    "now i understand",
    "now i have",
    "would you like",
    "no response requested",
];

const OPEN_WORK: [&str; 11] =
    ["still", "remaining", "remains", "yet", "todo", "next", "pending", "blocked", "left", "open", "failing"];
const QUESTION_WORDS: [&str; 14] =
    ["why", "what", "whats", "how", "where", "when", "which", "who", "is", "are", "does", "did", "was", "were"];

/// The verbs with which a task is set, and the words that may come before one.
const ORDERS: &str = "add address analyse analyze apply audit build change check clean commit compare continue convert \
    create debug delete deploy describe document draft explain extract find finish fix generate give go help implement \
    improve install investigate list look make merge migrate move open port pull push put read rebase refactor remove \
    rename replace review rewrite run search set show split start summarise summarize take tell test tidy translate try \
    update upgrade verify write";
const LEAD_INS: &str = "ok okay yes yeah great good thanks now next then and also so just please first";

/// The spans of what a person wrote.
pub fn of_person(text: &str) -> Vec<String> {
    spans(text, |_| true)
}

/// The spans of what an agent wrote, without its narration, questions and reports of routine progress.
pub fn of_agent(text: &str) -> Vec<String> {
    spans(text, |sentence| !is_narration(sentence) && !is_routine(sentence))
}

/// The same, with any report of what is still to be done.
pub fn of_closing(text: &str) -> Vec<String> {
    spans(text, |sentence| !is_narration(sentence) && (tells_of_open_work(sentence) || !is_routine(sentence)))
}

pub fn tells_of_open_work(text: &str) -> bool {
    terms::plain_words(text).iter().any(|word| OPEN_WORK.contains(&word.as_str()))
}

/// A text's title if it opens with one, and otherwise its first words.
pub fn gist(text: &str) -> String {
    let title =
        text.lines().filter(|line| !line.trim().is_empty()).take(2).find(|line| prose::heading_level(line) == 1);
    let opening = || {
        let mut blocks =
            blocks(text::cut(text, 2000)).into_iter().filter(|block| !block.starts_with('<') || block.contains(' '));
        let first = blocks.next()?;
        Some(blocks.next().filter(|_| first.ends_with(':')).map_or(first.clone(), |rest| format!("{first} {rest}")))
    };
    title.map(|line| line[2..].to_owned()).or_else(opening).unwrap_or_default()
}

/// Whether it only asks something, with or without a question mark.
pub fn is_question(text: &str) -> bool {
    let (text, words) = (text.trim(), terms::plain_words(text::cut(text, 20)));
    let opens_like_one = words.first().is_some_and(|first| QUESTION_WORDS.contains(&first.as_str()));
    let only_asks = || prose::sentences(text).iter().all(|(from, to)| text[*from..*to].ends_with(['?', '？']));
    !is_request(text) && ((opens_like_one && !text.ends_with('.')) || (text.ends_with(['?', '？']) && only_asks()))
}

/// Whether it opens by asking for something to be done.
pub fn is_request(text: &str) -> bool {
    let words = format!(" {} ", terms::plain_words(text::cut(text, 40)).join(" "));
    [
        " can you ",
        " can we ",
        " could you ",
        " could we ",
        " would you ",
        " let s ",
        " lets ",
        " i d like ",
        " i want ",
        " i need ",
    ]
    .iter()
    .any(|opening| words.contains(opening))
}

/// Whether most of it puts a question or gives an order for the task at hand. One that gives a reason or lays down
/// a rule still tells something afterwards.
pub fn mostly_asks(text: &str) -> bool {
    let mut asking_bytes = 0;
    for (from, to) in prose::sentences(text) {
        let sentence = &text[from..to];
        if is_question(sentence) || is_request(sentence) || is_order(sentence) {
            asking_bytes += sentence.len();
        }
    }
    is_question(text) || (2 * asking_bytes > text.len() && !is_rule(text) && !gives_reason(text))
}

pub fn is_order(sentence: &str) -> bool {
    let words = terms::plain_words(text::cut(sentence, 60));
    let first = words.iter().find(|word| !text::is_among(word, LEAD_INS));
    sentence.starts_with('/') || first.is_some_and(|verb| text::is_among(verb, ORDERS))
}

/// Whether it lays down how things are always to be done, or never.
pub fn is_rule(text: &str) -> bool {
    let words = format!(" {} ", terms::plain_words(text::cut(text, 400)).join(" "));
    let opens = ["do not ", "don t ", "use ", "avoid ", "when ", "whenever "]
        .iter()
        .any(|opening| words[1..].starts_with(opening));
    opens
        || [" always ", " never ", " prefer", " from now on ", " going forward ", " wants ", " insists "]
            .iter()
            .any(|sign| words.contains(sign))
}

/// Whether it gives a reason or a warning, rather than only telling how things are.
pub fn warns(text: &str) -> bool {
    const SIGNS: [&str; 9] = ["because", "otherwise", "must", "careful", "beware", "warning", "not", "cause", "reason"];
    is_rule(text) || terms::plain_words(text).iter().any(|word| SIGNS.contains(&word.as_str()))
}

/// The span with a full stop, unless it has a closing mark.
pub fn closed(span: &str) -> String {
    if span.ends_with(['.', '!', '?', '…', ':', ';', '。', '！', '？']) {
        span.to_owned()
    } else {
        format!("{span}.")
    }
}

fn is_narration(sentence: &str) -> bool {
    let opening = text::cut(sentence, 30).replace('’', "'").to_lowercase();
    let opening = opening.trim_start_matches(|c: char| !c.is_alphanumeric());
    sentence.ends_with(['?', '？']) || NARRATION.iter().any(|start| opening.starts_with(start))
}

fn is_routine(sentence: &str) -> bool {
    terms::asked(sentence).iter().all(|term| terms::is_routine(term) || term.bytes().all(|byte| byte.is_ascii_digit()))
}

fn spans(text: &str, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let mut spans = Vec::new();
    for block in blocks(text) {
        let (mut span, mut sentences) = (String::new(), 0);
        for (from, to) in prose::sentences(&block) {
            let sentence = &block[from..to];
            // What leads up to a list or a code block says nothing without it.
            if (sentence.ends_with(':') && sentence.len() < 80) || !wanted(sentence) {
                continue;
            }
            if sentences == 3 || (sentences > 0 && span.len() + sentence.len() > SPAN) {
                spans.push(std::mem::take(&mut span));
                sentences = 0;
            }
            span.extend([if sentences > 0 { " " } else { "" }, &text::headline(sentence, LONGEST_SENTENCE)]);
            sentences += 1;
        }
        spans.push(span);
    }
    spans.retain(|span| prose::word_count(span) >= 3);
    spans
}

/// The paragraphs, list items and table rows, each as one line without its Markdown.
fn blocks(text: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::<String>::new(), false);
    let mut lines = text.lines();
    while let Some(raw) = lines.next() {
        let line = raw.trim();
        if line.starts_with("```") {
            let code: Vec<_> = lines.by_ref().map(str::trim).take_while(|line| !line.starts_with("```")).collect();
            let short =
                (1..=3).contains(&code.len()) && code.iter().map(|line| line.len()).sum::<usize>() <= SHORT_CODE;
            if let Some(lead) = blocks.last_mut().filter(|lead| short && lead.ends_with(':')) {
                lead.push_str(&format!(" `{}`", code.join(" ")));
            }
            open = false;
        } else if line.chars().all(|c| "-|:=*_ ".contains(c)) || prose::heading_level(line) > 0 {
            // The row above a table's rule only names its columns.
            if open && line.contains('|') {
                blocks.pop();
            }
            open = false;
        } else {
            let (item, words) = item_of(line).map_or((false, line), |words| (true, words));
            let words = words.replace("**", "");
            // The items under a short lead-in or under another item belong to it, while they fit.
            let belongs = |last: &String| {
                !item || ((raw.starts_with([' ', '\t']) || last.ends_with(':')) && last.len() + words.len() < SPAN)
            };
            match blocks.last_mut().filter(|last| open && belongs(last)) {
                Some(last) => last
                    .extend([if item && last.ends_with(|c: char| !".:;!?".contains(c)) { "; " } else { " " }, &words]),
                None => blocks.push(words),
            }
            open = true;
        }
    }
    blocks
}

/// The words of a list item or a table row.
fn item_of(line: &str) -> Option<&str> {
    if line.starts_with('|') {
        return Some(line.trim_matches(['|', ' ']));
    }
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] = if unnumbered.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "• ", "+ "] };
    markers.iter().find_map(|marker| unnumbered.strip_prefix(marker))
}

/// Whether it says why, in so many words.
pub fn gives_reason(text: &str) -> bool {
    let reasons =
        "because|so that|, so |otherwise|to avoid|to prevent|due to|, since |workaround|work around|caused| must ";
    let lower = text.to_lowercase().replace('\n', " ");
    reasons.split('|').any(|reason| lower.contains(reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_gives_its_points_and_none_of_its_narration() {
        let reply = "Perfect! All 214 tests pass. Let me summarise the ledger work.\n\n## Findings\n\n\
            1. **Varnish** keyed the basket by URL\n   - so shoppers shared a basket\n2. Solr needs a 4 GB heap\n\n\
            Rebuild the index with:\n```sh\nbin/solr reindex\n```\n```js\nlet a = 1;\n```\n\n\
            | Courier | Cutoff |\n|---|---|\n| DHL Express | 16:00 |\n\nWould you like me to deploy Varnish?";
        assert_eq!(
            of_agent(reply),
            [
                "Varnish keyed the basket by URL; so shoppers shared a basket",
                "Solr needs a 4 GB heap",
                "Rebuild the index with: `bin/solr reindex`",
                "DHL Express | 16:00"
            ]
        );
    }

    #[test]
    fn a_span_has_at_most_three_sentences() {
        assert_eq!(
            of_person(&"Ship glass upright. ".repeat(4))
                .iter()
                .map(|span| span.matches('.').count())
                .collect::<Vec<_>>(),
            [3, 1]
        );
    }

    #[test]
    fn a_question_needs_no_mark_and_a_request_is_none() {
        assert!(is_question("why does the printer skip barcodes") && is_question("税金はどう丸めますか？"));
        assert!(!is_question("can you port the basket?") && !is_question("When it fails, retry twice."));
    }
}
