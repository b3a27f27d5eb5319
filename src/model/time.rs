//! Moments, lengths of time, and the clock that tests can set.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// How far apart two clocks may be and both count as right.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

/// Where a store gets the time: from the system, unless a test has set it.
#[derive(Default)]
pub(crate) struct Clock(parking_lot::Mutex<Option<Timestamp>>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        self.0.lock().unwrap_or_else(Timestamp::now)
    }

    /// Stops the clock at `time`.
    #[cfg(test)]
    pub fn set(&self, time: Timestamp) {
        *self.0.lock() = Some(time);
    }
}

/// A moment, to the millisecond. It prints, and goes into JSON, as RFC 3339 in UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(u64);

impl Timestamp {
    /// The system clock's time.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The moment `millis` milliseconds after the Unix epoch.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the Unix epoch.
    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// A moment after the year 9999 gives the last one that jiff has.
    pub(crate) fn to_jiff(self) -> jiff::Timestamp {
        let millis = i64::try_from(self.0).unwrap_or(i64::MAX);
        jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX)
    }

    pub(crate) fn plus(self, time: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(time.as_millis()).unwrap_or(u64::MAX)))
    }

    /// Whether this moment is so far after `now` that one of the two came from a wrong clock.
    pub(crate) fn is_ahead_of(self, now: Self) -> bool {
        self > now.plus(CLOCK_TOLERANCE)
    }

    /// How long after `earlier` this moment is; zero if it is not later.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub(crate) fn minus(self, age: Duration) -> Self {
        Self(self.0.saturating_sub(u64::try_from(age.as_millis()).unwrap_or(u64::MAX)))
    }
}

/// Reads a length of time such as `30d` or `1h 30m`. A day is 24 hours.
pub(crate) fn parse_age(text: &str) -> super::Result<Duration> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let age = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days));
    age.ok().and_then(|age| Duration::try_from(age).ok()).ok_or_else(|| {
        let text = super::quoted(text);
        super::Error::invalid(format!("{text} is not an age; write one like 90m, 12h, 30d or 2w"))
    })
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO);
        Self(u64::try_from(since_epoch.as_millis()).unwrap_or(u64::MAX))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.to_jiff())
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_u64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return u64::deserialize(deserializer).map(Self);
        }
        let moment: jiff::Timestamp = String::deserialize(deserializer)?
            .parse()
            .map_err(|_| serde::de::Error::custom("give a time such as 2026-01-31T12:00:00Z"))?;
        Ok(Self(u64::try_from(moment.as_millisecond()).unwrap_or(0)))
    }
}
