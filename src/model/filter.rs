//! Narrowing by date and git branch.

use anyhow::{Result, anyhow};

use crate::base::time::{DAY, Time};

#[derive(Clone, Default)]
pub struct Filter {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub branch: Option<String>,
    /// In seconds: how far the reader's clock is ahead of UTC. What is dated by its day alone is on that day for them too.
    pub utc_offset: i64,
}

impl Filter {
    /// Reads the three as people and agents give them. An empty one does not narrow.
    pub fn of(since: Option<&str>, until: Option<&str>, branch: Option<&str>) -> Result<Self> {
        let [since, until, branch] =
            [since, until, branch].map(|text| text.map(str::trim).filter(|text| !text.is_empty()));
        let (since, until) = (since.map(Self::start).transpose()?, until.map(Self::end).transpose()?);
        Ok(Self { since, until, branch: branch.map(String::from), utc_offset: 0 })
    }

    /// A time, or the first second of a day.
    pub fn start(text: &str) -> Result<Time> {
        days_ago(text).map_or_else(|| text.parse().map_err(with_hint), Ok)
    }

    /// A time, or the last second of a day.
    pub fn end(text: &str) -> Result<Time> {
        days_ago(text).map_or_else(|| Time::parse_inclusive(text).map_err(with_hint), |day| Ok(day.plus(DAY - 1)))
    }

    pub fn narrows(&self) -> bool {
        self.since.is_some() || self.until.is_some() || self.branch.is_some()
    }

    pub fn admits(&self, time: Time, branch: Option<&str>) -> bool {
        let time = if time.0 % DAY == 0 { time.plus(-self.utc_offset) } else { time };
        self.since.is_none_or(|since| since <= time)
            && self.until.is_none_or(|until| time <= until)
            && self.branch.as_deref().is_none_or(|wanted| branch == Some(wanted))
    }
}

fn with_hint(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error}, or as today, yesterday, 7d or 2w")
}

fn days_ago(text: &str) -> Option<Time> {
    let counted = |unit: char, days: i64| Some(i64::from(text.strip_suffix(unit)?.parse::<u16>().ok()?) * days);
    let days = match text {
        "today" => 0,
        "yesterday" => 1,
        _ => counted('d', 1).or(counted('w', 7))?,
    };
    Some(Time::midnight(Time::now().date()).plus(-days * DAY))
}
