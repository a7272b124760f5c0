//! Moments in time, kept as whole seconds since 1970 and shown in UTC.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use anyhow::{Error, Result, anyhow};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

pub const MINUTE: i64 = 60;

pub const HOUR: i64 = 60 * MINUTE;

pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn midnight(day: NaiveDate) -> Self {
        Self(day.and_time(NaiveTime::MIN).and_utc().timestamp())
    }

    /// Like `parse`, but a bare day means its last second, so that the whole day is included.
    pub fn parse_inclusive(text: &str) -> Result<Self> {
        Ok(text.parse::<Self>()?.plus(if text.trim().len() == "2026-03-01".len() { DAY - 1 } else { 0 }))
    }

    pub fn plus(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds))
    }

    /// Seconds from `earlier` to this moment.
    pub fn since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }

    /// Whether this moment is less than `seconds` from now. The future counts only as far as
    /// the past does, so a clock that was set back cannot hold anything up for long.
    pub fn is_within(self, seconds: i64) -> bool {
        Self::now().since(self).saturating_abs() < seconds
    }

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.0, 0).unwrap_or_default()
    }

    pub fn date(self) -> NaiveDate {
        self.utc().date_naive()
    }
}

/// A moment in milliseconds since 1970, for what must be put in order within one second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(pub i64);

impl Moment {
    pub fn now() -> Self {
        Self(Utc::now().timestamp_millis())
    }

    /// The second that it lies in.
    pub fn time(self) -> Time {
        Time(self.0.div_euclid(1000))
    }

    pub fn milliseconds_since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Self(time.0.saturating_mul(1000))
    }
}

impl From<SystemTime> for Time {
    fn from(moment: SystemTime) -> Self {
        Self(DateTime::<Utc>::from(moment).timestamp())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Secs, true))
    }
}

/// Takes the ISO 8601 forms that Graphiti takes, and a bare year. No zone means UTC.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Ok(moment) = DateTime::parse_from_rfc3339(text) {
            return Ok(Self(moment.timestamp()));
        }
        let joined = text.replacen(' ', "T", 1);
        for form in ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y%m%dT%H%M%S"] {
            if let Ok(moment) = DateTime::parse_from_str(&joined, &format!("{form}%#z")) {
                return Ok(Self(moment.timestamp()));
            }
            if let Ok(moment) = NaiveDateTime::parse_from_str(&joined, form) {
                return Ok(Self(moment.and_utc().timestamp()));
            }
        }
        let day = if text.len() == 4 { format!("{text}-01-01") } else { text.to_owned() };
        NaiveDate::parse_from_str(&day, "%Y-%m-%d")
            .ok()
            .filter(|_| day.find('-') == Some(4))
            .map(Self::midnight)
            .ok_or_else(|| anyhow!("{text:?} is not a date: write it as 2026-03-01 or 2026-03-01T10:00:00Z"))
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl TryFrom<String> for Time {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_forms_graphiti_reads() {
        for text in [
            "2020-03-01T10:00:00Z",
            "2020-03-01T20:00:00+10:00",
            "2020-03-01T20:00:00+1000",
            "2020-03-01T10:00:00",
            "2020-03-01 10:00:00",
            "2020-03-01T10:00",
            "2020-03-01T10:00:00.123456789Z",
            "20200301T100000Z",
        ] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), "2020-03-01T10:00:00Z", "{text}");
        }
        assert_eq!("2020".parse::<Time>().unwrap().to_string(), "2020-01-01T00:00:00Z");
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        for text in ["", "1583056800", "01/02/2024", "01-02-24", "yesterday"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
