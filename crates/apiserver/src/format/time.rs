//! Dates, times and durations, as Go and the API server read them. All values are in nanoseconds.

use crate::text::split_digits;

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// A number of exactly `width` digits, and what follows it.
fn fixed(text: &str, width: usize) -> Option<(i64, &str)> {
    let (digits, rest) = text.split_at_checked(width)?;
    Some((split_digits(digits).1.is_empty().then(|| digits.parse().ok())??, rest))
}

fn is_leap(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

fn month_lengths(year: i64) -> [i64; 12] {
    [31, 28 + i64::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
}

/// Days from 1970 to the first of January.
fn year_start(year: i64) -> i64 {
    let past = year - 1;
    365 * past + past.div_euclid(4) - past.div_euclid(100) + past.div_euclid(400) - 719_162
}

/// A day in the calendar. All but the year count from zero.
pub struct Date {
    pub year: i64,
    pub month: i64,
    pub day_of_month: i64,
    pub day_of_year: i64,
}

impl Date {
    /// The date that many days after the start of 1970.
    pub fn of_day(day: i64) -> Self {
        let estimate = 1970 + (day * 400).div_euclid(146_097);
        let year = [estimate + 1, estimate].into_iter().find(|&year| year_start(year) <= day).unwrap_or(estimate - 1);
        let day_of_year = day - year_start(year);
        let (mut month, mut day_of_month) = (0, day_of_year);
        for length in month_lengths(year) {
            if day_of_month < length {
                break;
            }
            (month, day_of_month) = (month + 1, day_of_month - length);
        }
        Self { year, month, day_of_month, day_of_year }
    }
}

/// `2006-01-02`, as the time since 1970.
pub fn parse_date(text: &str) -> Option<i128> {
    let (year, rest) = fixed(text, 4)?;
    let (month, rest) = fixed(rest.strip_prefix('-')?, 2)?;
    let (day, rest) = fixed(rest.strip_prefix('-')?, 2)?;
    let lengths = month_lengths(year);
    let (length, earlier) = lengths.get(..month as usize)?.split_last()?;
    let days = year_start(year) + earlier.iter().sum::<i64>() + day - 1;
    (rest.is_empty() && (1..=*length).contains(&day)).then_some(i128::from(days) * i128::from(DAY))
}

/// The `date-time` format. It is looser than RFC 3339: any character may start the fraction, any offset will do, and
/// whatever follows a second `T` is ignored.
pub fn is_date_time(text: &str) -> bool {
    let is_zone = |zone: &str| matches!(zone, "z" | "Z") || offset(zone).is_some();
    let check = || {
        let mut parts = text.split(['t', 'T']);
        parse_date(parts.next()?)?;
        let (_, rest) = clock(parts.next()?, 2)?;
        let (fraction, zone) = split_digits(rest.strip_prefix(|c| c != '\n')?);
        Some(is_zone(rest) || !fraction.is_empty() && is_zone(zone))
    };
    check() == Some(true)
}

/// Go's `time.Parse` with the RFC 3339 layout: the time since 1970, and the zone's offset.
pub fn parse_timestamp(text: &str) -> Option<(i128, i64)> {
    let (date, time) = text.split_once('T')?;
    let (mut time, mut zone) = clock(time, 2).or_else(|| clock(time, 1))?;
    if let Some((fraction, rest)) = zone.strip_prefix(['.', ',']).map(split_digits).filter(|(f, _)| !f.is_empty()) {
        time += format!("{fraction:0<9.9}").parse::<i64>().ok()?;
        zone = rest;
    }
    let (sign, hours, minutes) = if zone == "Z" { (1, 0, 0) } else { offset(zone)? };
    let offset = (hours <= 24 && minutes <= 60).then_some(sign * (hours * HOUR + minutes * MINUTE))?;
    Some((parse_date(date)? + i128::from(time - offset), offset))
}

fn clock(text: &str, hour_width: usize) -> Option<(i64, &str)> {
    let (hour, rest) = fixed(text, hour_width)?;
    let (minute, rest) = fixed(rest.strip_prefix(':')?, 2)?;
    let (second, rest) = fixed(rest.strip_prefix(':')?, 2)?;
    (hour < 24 && minute < 60 && second < 60).then_some((hour * HOUR + minute * MINUTE + second * SECOND, rest))
}

/// `+02:30` as its sign, hours and minutes.
pub fn offset(zone: &str) -> Option<(i64, i64, i64)> {
    let (hours, rest) = fixed(zone.strip_prefix(['+', '-'])?, 2)?;
    let (minutes, rest) = fixed(rest.strip_prefix(':')?, 2)?;
    rest.is_empty().then_some((if zone.starts_with('-') { -1 } else { 1 }, hours, minutes))
}

/// Go's `time.ParseDuration`.
pub fn parse_go_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0i128;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        let unit_length = after.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(after.len());
        let (unit, after) = after.split_at_checked(unit_length)?;
        let unit = match unit {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        if !whole.is_empty() {
            total = total.checked_add(i128::from(whole.parse::<u64>().ok()?) * i128::from(unit))?;
        }
        if !fraction.is_empty() {
            let kept = fraction.get(..18).unwrap_or(fraction);
            total += (kept.parse::<u64>().ok()? as f64 * (unit as f64 / 10u64.pow(kept.len() as u32) as f64)) as i128;
        }
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

/// The `duration` format: Go's, or else the sum of every number and known unit found anywhere in the text.
pub fn parse_duration(text: &str) -> Option<i64> {
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "\u{b5}s"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", MINUTE),
        (&["h", "hr"], "hour", HOUR),
        (&["d"], "day", DAY),
        (&["w", "wk"], "week", 7 * DAY),
    ];
    if let Some(duration) = parse_go_duration(text) {
        return Some(duration);
    }
    let (mut total, mut rest) = (None, text);
    while !rest.is_empty() {
        let (digits, after) = split_digits(rest.trim_start_matches(|c: char| !c.is_ascii_digit()));
        let after = after.trim_start_matches(|c: char| c.is_ascii_whitespace());
        rest = after.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '\u{b5}');
        let word = after.strip_suffix(rest)?.to_ascii_lowercase();
        if !word.is_empty() {
            let count: i64 = digits.parse().ok()?;
            if let Some((.., unit)) =
                UNITS.iter().find(|(short, stem, _)| short.contains(&&*word) || word.starts_with(stem))
            {
                total = Some(count.wrapping_mul(*unit).wrapping_add(total.unwrap_or(0)));
            }
        }
    }
    total
}
