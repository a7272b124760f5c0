//! One conversation's messages: edits applied, and replies put under their parents.

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;
use serde_json::Value;

use super::markup::{Names, first_text};
use crate::base::time::Time;

const NOISE_ENDINGS: [&str; 7] = ["_join", "_leave", "_topic", "_purpose", "_name", "_archive", "_unarchive"];

const NOISE: [&str; 4] = ["bot_add", "bot_remove", "pinned_item", "reminder_add"];

pub struct Message {
    /// Kept as text: a float would lose its last digits.
    pub ts: String,
    /// The `ts` of its thread's parent, if it is a reply.
    pub parent: Option<String>,
    /// Its parent is not in the export.
    pub orphan: bool,
    /// The day file that it came from, which is not a UTC day.
    pub day: NaiveDate,
    pub user_id: String,
    pub author: String,
    pub text: String,
}

impl Message {
    /// Its place in reading order: by thread, then by time.
    pub fn place(&self) -> impl Ord {
        (order(self.parent.as_ref().unwrap_or(&self.ts)), order(&self.ts))
    }

    pub fn time(&self) -> Time {
        time_of(&self.ts).unwrap_or(Time::midnight(self.day))
    }
}

pub fn time_of(ts: &str) -> Option<Time> {
    ts.split('.').next()?.parse().ok().map(Time)
}

#[derive(Default)]
pub struct History {
    messages: HashMap<String, Message>,
    /// By the edit's own `ts`: the message that it is about, and its new text or `None` for deleted.
    edits: Vec<(String, String, Option<String>)>,
    pub noise: usize,
}

fn stamp(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| value.as_number().map(ToString::to_string))
}

/// Orders timestamps as numbers.
fn order(ts: &str) -> (usize, &str) {
    (ts.find('.').unwrap_or(ts.len()), ts)
}

impl History {
    pub fn add(&mut self, row: &Value, day: NaiveDate, names: &Names) {
        let subtype = row["subtype"].as_str().unwrap_or("");
        let Some(ts) = stamp(&row["ts"])
            .filter(|_| !NOISE.contains(&subtype) && !NOISE_ENDINGS.iter().any(|end| subtype.ends_with(end)))
        else {
            self.noise += 1;
            return;
        };
        if matches!(subtype, "message_changed" | "message_deleted") {
            let about =
                [&row["original_ts"], &row["deleted_ts"], &row["message"]["ts"], &row["previous_message"]["ts"]]
                    .into_iter()
                    .find_map(stamp);
            let now = if row["message"].is_object() { &row["message"] } else { row };
            let text = (subtype == "message_changed" && now["subtype"] != "tombstone").then(|| names.said(now));
            self.edits.extend(about.map(|about| (ts, about, text)));
            return;
        }
        let user_id =
            first_text([&row["user"], &row["comment"]["user"], &row["bot_id"]]).unwrap_or("unknown").to_owned();
        let profile = &row["user_profile"];
        let inline = first_text([
            &profile["display_name"],
            &profile["real_name"],
            &profile["name"],
            &row["username"],
            &row["bot_profile"]["name"],
        ]);
        let author = names.0.get(&user_id).map(String::as_str).or(inline).unwrap_or(&user_id).to_owned();
        let text = if subtype == "tombstone" { String::new() } else { names.said(row) };
        let parent = stamp(&row["thread_ts"]).filter(|parent| *parent != ts);
        // A reply that was also sent to the channel is one message.
        self.messages.entry(ts.clone()).or_insert(Message { ts, parent, orphan: false, day, user_id, author, text });
    }

    /// Each day's messages in reading order. A reply goes to its parent's day.
    /// A deleted message stays, without text, to hold its replies.
    pub fn by_day(mut self) -> BTreeMap<NaiveDate, Vec<Message>> {
        self.edits.sort_by(|a, b| order(&a.0).cmp(&order(&b.0)));
        for (_, about, text) in self.edits {
            if let Some(message) =
                self.messages.get_mut(&about).filter(|message| !message.text.is_empty() && text.as_deref() != Some(""))
            {
                message.text = text.unwrap_or_default();
            }
        }
        let days: HashMap<_, _> = self.messages.values().map(|message| (message.ts.clone(), message.day)).collect();
        let mut by_day = BTreeMap::<_, Vec<_>>::new();
        for mut message in self.messages.into_values() {
            message.orphan = message.parent.as_ref().is_some_and(|parent| !days.contains_key(parent));
            let day = message.parent.as_ref().and_then(|parent| days.get(parent)).copied().unwrap_or(message.day);
            by_day.entry(day).or_default().push(message);
        }
        for messages in by_day.values_mut() {
            messages.sort_by(|a, b| a.place().cmp(&b.place()));
        }
        by_day
    }
}
