//! Points in time. They are kept in UTC, and one without a zone is never guessed at.

use jiff::{SignedDuration, Timestamp};

/// The present, to the second.
pub fn now() -> Timestamp {
    let exact = Timestamp::now();
    Timestamp::from_second(exact.as_second()).unwrap_or(exact)
}

pub fn days_after(start: Timestamp, days: u32) -> Timestamp {
    start.checked_add(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(Timestamp::MAX)
}

pub fn parse(text: &str) -> Result<Timestamp, String> {
    text.trim().parse().map_err(|_| {
        let fault = match text.trim().parse::<jiff::civil::DateTime>() {
            Ok(_) => "has no time zone",
            Err(_) => "is not a date and time",
        };
        format!("{text:?} {fault}: write it like 2030-03-08T00:00:00Z or 2030-03-08T01:00:00+01:00")
    })
}
