//! Slack's markup and message layouts as plain text.

use std::collections::HashMap;

use serde_json::Value;

use crate::base::time;

/// The names behind user and channel ids.
#[derive(Default)]
pub struct Names(pub HashMap<String, String>);

pub fn first_text<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<&'a str> {
    values.into_iter().filter_map(Value::as_str).find(|text| !text.trim().is_empty())
}

impl Names {
    fn of<'a>(&'a self, id: &'a str, label: &'a str) -> &'a str {
        self.0.get(id).map_or(if label.is_empty() { id } else { label }, String::as_str)
    }

    /// Resolves mentions and links, then the three entities that Slack writes.
    pub fn plain(&self, text: &str) -> String {
        let mut parts = text.split('<');
        let mut plain = parts.next().unwrap_or("").to_owned();
        for part in parts {
            match part.split_once('>').and_then(|(inside, rest)| Some((self.resolve(inside)?, rest))) {
                Some((resolved, rest)) => plain.extend([&resolved, rest]),
                None => plain.extend(["<", part]),
            }
        }
        plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    }

    fn resolve(&self, inside: &str) -> Option<String> {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        Some(match target.split_at_checked(1)? {
            (mark @ ("@" | "#"), id) => format!("{mark}{}", self.of(id, label)),
            ("!", date) if date.starts_with("date^") && label.is_empty() => {
                time::Time(date.split('^').nth(1)?.parse().ok()?).to_string()
            }
            ("!", date) if date.starts_with("date^") => label.to_owned(),
            ("!", group) => format!(
                "@{}",
                if label.is_empty() { group.trim_start_matches("subteam^") } else { label.trim_start_matches('@') }
            ),
            _ if !target.contains(':') => return None,
            // A file's address can carry an access token.
            _ if target.contains("slack.com/files") || target.contains("slack-files.com") => {
                (if label.is_empty() { "a file" } else { label }).to_owned()
            }
            _ if label.is_empty() => target.trim_start_matches("mailto:").to_owned(),
            _ if target.trim_end_matches('/').ends_with(label) => label.to_owned(),
            _ => format!("{label} ({target})"),
        })
    }

    /// All that a message says: its text or else its blocks, what a bot attached, and its files' names.
    pub fn said(&self, message: &Value) -> String {
        let mut parts: Vec<String> =
            first_text([&message["text"], &message["comment"]["comment"]]).map(String::from).into_iter().collect();
        let by_bot = message["bot_id"].is_string() || message["subtype"] == "bot_message";
        if parts.is_empty() || by_bot {
            self.blocks(&message["blocks"], &mut parts);
        } else {
            self.tables(message, &mut parts);
        }
        // Under a person's message, an attachment is only the preview of a link, unless it is another message.
        let is_shared = |attachment: &Value| attachment["is_share"] == true || attachment["is_msg_unfurl"] == true;
        for attachment in items(&message["attachments"]) {
            if !(by_bot || is_shared(attachment) || first_text([&message["text"]]).is_none()) {
                self.tables(attachment, &mut parts);
                continue;
            }

            let author = first_text([&attachment["author_name"]]).filter(|_| is_shared(attachment));
            parts.extend(author.map(|author| format!("[shared from {author}]")));
            let before = parts.len();
            parts.extend(
                ["pretext", "title", "text"]
                    .iter()
                    .filter_map(|field| first_text([&attachment[field]]).map(String::from)),
            );
            parts.extend(items(&attachment["fields"]).map(|field| {
                [&field["title"], &field["value"]]
                    .iter()
                    .filter_map(|part| part.as_str())
                    .collect::<Vec<_>>()
                    .join(": ")
            }));
            self.blocks(&attachment["blocks"], &mut parts);
            for shared in items(&attachment["message_blocks"]).filter(|_| first_text([&attachment["text"]]).is_none()) {
                self.blocks(&shared["message"]["blocks"], &mut parts);
            }
            parts.extend(
                items(&attachment["attachments"]).filter_map(|inner| first_text([&inner["text"]])).map(String::from),
            );
            parts.extend(files(attachment));
            parts.extend(first_text([&attachment["fallback"]]).filter(|_| parts.len() == before).map(String::from));
        }
        parts.extend(files(message));
        let mut lines: Vec<_> =
            parts.iter().map(|part| self.plain(part.trim())).filter(|line| !line.is_empty()).collect();
        lines.dedup();
        lines.join("\n")
    }

    /// A table is missing from the text that stands for a message's other blocks.
    fn tables(&self, message: &Value, parts: &mut Vec<String>) {
        items(&message["blocks"]).filter(|block| block["type"] == "table").for_each(|table| self.blocks(table, parts));
    }

    fn blocks(&self, block: &Value, parts: &mut Vec<String>) {
        match (block, block["type"].as_str()) {
            (Value::Array(blocks), _) => blocks.iter().for_each(|block| self.blocks(block, parts)),
            (_, Some("rich_text_section" | "rich_text_preformatted" | "rich_text_quote")) => {
                let inline = |element: &Value| match (element["user_id"].as_str(), element["channel_id"].as_str()) {
                    (Some(user), _) => format!("<@{user}>"),
                    (_, Some(channel)) => format!("<#{channel}>"),
                    _ => first_text([&element["text"], &element["url"]]).unwrap_or(" ").to_owned(),
                };
                parts.push(items(&block["elements"]).map(inline).collect());
            }
            (_, Some("table")) => parts.extend(items(&block["rows"]).map(|row| {
                let mut cells = Vec::new();
                self.blocks(row, &mut cells);
                cells.join(" | ")
            })),
            (Value::Object(_), kind) if kind != Some("actions") => {
                parts.extend(block["text"].as_str().map(String::from));
                ["text", "fields", "elements"].iter().for_each(|field| self.blocks(&block[field], parts));
            }
            _ => {}
        }
    }
}

/// Their names, and the text of a mail that was sent to the channel.
fn files(message: &Value) -> impl Iterator<Item = String> {
    items(&message["files"]).filter_map(|file| {
        let mail = first_text([&file["plain_text"]]).filter(|_| file["filetype"] == "email").unwrap_or("");
        Some(format!("[file: {}]\n{mail}", first_text([&file["name"], &file["title"]])?))
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_blocks_tables_and_mails_are_read() {
        let cell = |text: &str| serde_json::json!({"type": "raw_text", "text": text});
        let message = serde_json::json!({
            "text": "See",
            "blocks": [{"type": "table", "rows": [[cell("Isles"), cell("4 euros")]]}],
            "attachments": [{"is_share": true, "message_blocks": [{"message": {"blocks": [cell("Agreed")]}}]}],
            "files": [{"name": "Tariff", "filetype": "email", "plain_text": "From April"}],
        });
        assert_eq!(Names::default().said(&message), "See\nIsles | 4 euros\nAgreed\n[file: Tariff]\nFrom April");
    }

    #[test]
    fn markup_becomes_what_people_saw() {
        let names = Names([("U1".into(), "ana".into()), ("C1".into(), "ops".into())].into());
        let text = "<@U1> <@W9|guest> <#C1|> <!here> <!subteam^S1|@devs> <https://a.example/x|docs> \
            <mailto:a@b.example|a@b.example> a &lt;b&gt; &amp;lt; <3";
        assert_eq!(
            names.plain(text),
            "@ana @guest #ops @here @devs docs (https://a.example/x) a@b.example a <b> &lt; <3"
        );
        assert_eq!(names.plain("<https://files.slack.com/files-pri/T/x.png?t=xoxe-1|plan.png>"), "plan.png");
    }
}
