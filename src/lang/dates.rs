//! Finds the period that a query names, and tells whether a text speaks of time.

use chrono::{Datelike, Months, NaiveDate};

use crate::base::text::is_among;
use crate::base::time::{DAY, Time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const TIME_WORDS: &str = "yesterday today tonight tomorrow ago last next recently week weeks weekend month months year years \
    monday tuesday wednesday thursday friday saturday sunday";

/// People tell of a thing up to a week after it happens.
const GRACE: i64 = 7 * DAY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub from: Time,
    pub to: Time,
}

impl Period {
    pub fn holds(self, time: Time) -> bool {
        (self.from..=self.to).contains(&time)
    }

    fn around(first: NaiveDate, days: i64) -> Self {
        Self { from: Time::midnight(first).plus(-DAY), to: Time::midnight(first).plus(days * DAY + GRACE) }
    }
}

/// The periods that `words` name. A month or day without a year stands for each of the last ten.
pub fn periods(words: &[String], now: Time) -> Vec<Period> {
    let word = |at: usize| words.get(at).map_or("", String::as_str);
    let year = |at: usize| word(at).parse::<i32>().ok().filter(|year| (1990..2100).contains(year));
    let day = |at: usize| {
        word(at).trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']).parse::<u32>().ok().filter(|day| *day <= 31)
    };
    let back = |from: i64, to: i64| {
        vec![Period { from: Time::midnight(now.date()).plus(-from * DAY), to: now.plus(-to * DAY) }]
    };
    for at in 0..words.len() {
        let before = at.wrapping_sub(1);
        if let Some(date) =
            year(at).and_then(|year| NaiveDate::from_ymd_opt(year, word(at + 1).parse().ok()?, day(at + 2)?))
        {
            return vec![Period::around(date, 1)];
        }
        match (word(before), word(at)) {
            (_, "yesterday") => return back(1, 0),
            ("last", "week") => return back(14, 0),
            ("last", "month") => return back(62, 0),
            _ => {}
        }
        let Some(month) = month_number(word(at)) else { continue };
        let named_day = day(at + 1).or(day(before)).or(day(at.wrapping_sub(2)).filter(|_| word(before) == "of"));
        let named_year = year(at + 1).or(year(at + 2));
        // "May" and "March" are verbs too.
        if named_day.is_none() && named_year.is_none() && !matches!(word(before), "in" | "during" | "last" | "of") {
            continue;
        }
        let years = named_year.map_or(now.date().year() - 9..=now.date().year(), |year| year..=year);
        let period = |year: i32| {
            let first = NaiveDate::from_ymd_opt(year, month, named_day.unwrap_or(1))?;
            let days = if named_day.is_some() { 1 } else { (first + Months::new(1) - first).num_days() };
            Some(Period::around(first, days))
        };
        return years.filter_map(period).collect();
    }
    Vec::new()
}

fn month_number(word: &str) -> Option<u32> {
    (1..)
        .zip(MONTHS)
        .find(|(_, month)| *month == word || (word.len() == 3 && month.starts_with(word)))
        .map(|(number, _)| number)
}

pub fn mentions_time(words: &[String]) -> bool {
    words.iter().any(|word| {
        is_among(word, TIME_WORDS)
            || (word != "may" && MONTHS.contains(&word.as_str()))
            || word.parse::<i32>().is_ok_and(|year| (1990..2100).contains(&year))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::terms::plain_words;

    #[test]
    fn a_named_date_holds_its_day_and_not_a_far_one() {
        let time = |text: &str| text.parse::<Time>().unwrap();
        let named =
            |query: &str, at: &str| periods(&plain_words(query), time("2026-03-04")).iter().any(|p| p.holds(time(at)));
        for query in ["on 3 March 2026", "March 3rd, 2026", "2026-03-03", "in March", "the 3rd of mar", "yesterday"] {
            assert!(named(query, "2026-03-03T12:00") && !named(query, "2026-01-03"), "{query}");
        }
        assert!(!named("it may fail", "2025-05-03"));
    }
}
