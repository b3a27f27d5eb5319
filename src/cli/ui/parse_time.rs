//! Times as people type them.

use jiff::{Span, ZonedDateTime, civil};

use crate::Timestamp;

pub(in crate::cli) fn parse(text: &str) -> Result<Timestamp, &'static str> {
    let moment = resolve(text.trim(), &ZonedDateTime::now()).ok_or(
        "give an age (2h, '3 days ago'), today, yesterday, or a time ('2026-03-01 14:30')",
    )?;
    Ok(Timestamp::from_millis(moment.as_millisecond().try_into().unwrap_or(0)))
}

/// A time without an offset is local, and a day stands for its start.
fn resolve(text: &str, now: &ZonedDateTime) -> Option<jiff::Timestamp> {
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    let local = if text == "now" {
        Ok(now.clone())
    } else if text == "today" {
        now.start_of_day()
    } else if text == "yesterday" {
        now.yesterday().and_then(|day| day.start_of_day())
    } else if let Ok(age) = text.parse::<Span>() {
        now.checked_sub(age.abs())
    } else if let Ok(time) = text.parse::<civil::DateTime>() {
        time.to_zoned_datetime(now.time_zone().clone())
    } else {
        // The parser would read a bare number as an hour of the day.
        let time: civil::Time = text.parse().ok().filter(|_| text.contains(':'))?;
        now.with().time(time).build()
    };
    Some(local.ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    #[test]
    fn ages_days_and_times_are_understood() {
        let now = "2026-03-10T12:00+02:00[+02:00]".parse().unwrap();
        for (text, expected) in [
            ("90m", "2026-03-10T08:30:00Z"),
            ("3 days ago", "2026-03-07T10:00:00Z"),
            ("yesterday", "2026-03-08T22:00:00Z"),
            ("2026-03-01", "2026-02-28T22:00:00Z"),
            ("2026-03-01 14:30", "2026-03-01T12:30:00Z"),
            ("09:15", "2026-03-10T07:15:00Z"),
            ("2026-03-01T14:30:00.000Z", "2026-03-01T14:30:00Z"),
        ] {
            assert_eq!(super::resolve(text, &now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "12", "soon", "19000y"] {
            assert_eq!(super::resolve(text, &now), None, "{text}");
        }
    }
}
