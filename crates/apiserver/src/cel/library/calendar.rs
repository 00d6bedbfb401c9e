//! The parts of timestamps and durations.

use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Stop, Timestamp, Val, unsupported};
use crate::format::time::{self, DAY, HOUR, MINUTE, SECOND};

const MILLISECOND: i64 = SECOND / 1000;

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    Ok(Val::Int(match (function, args) {
        (Hours, [Val::Duration(span)]) => span / HOUR,
        (Minutes, [Val::Duration(span)]) => span / MINUTE,
        (Seconds, [Val::Duration(span)]) => span / SECOND,
        (Milliseconds, [Val::Duration(span)]) => span / MILLISECOND,
        (_, [Val::Timestamp(at)]) => part(function, at.time),
        (_, [Val::Timestamp(at), Val::Text(zone)]) => part(function, at.time + i128::from(zone_offset(zone)?)),
        _ => return Err(Stop::Error),
    }))
}

/// The table of named zones would take a large share of the module.
fn zone_offset(zone: &str) -> Result<i64, Stop> {
    match time::offset(zone).or_else(|| time::offset(&format!("+{zone}"))) {
        Some((sign, hours, minutes)) => Ok(sign * (hours * HOUR + minutes * MINUTE)),
        None if matches!(zone, "UTC" | "") => Ok(0),
        None => Err(unsupported("a named time zone")),
    }
}

fn part(function: Function, local: i128) -> i64 {
    let (day, clock) = (local.div_euclid(DAY.into()) as i64, local.rem_euclid(DAY.into()) as i64);
    let date = time::Date::of_day(day);
    match function {
        Year => date.year,
        Month => date.month,
        DayOfYear => date.day_of_year,
        DayOfMonth => date.day_of_month,
        Date => date.day_of_month + 1,
        // 1970 began on a Thursday.
        DayOfWeek => (day + 4).rem_euclid(7),
        Hours => clock / HOUR,
        Minutes => clock % HOUR / MINUTE,
        Seconds => clock % MINUTE / SECOND,
        _ => clock % SECOND / MILLISECOND,
    }
}

/// CEL's timestamps run from the year 1 to 9999.
pub(super) fn checked_timestamp(time: i128, offset: i64) -> Option<Val<'static>> {
    (-62_135_596_800..=253_402_300_799).contains(&time.div_euclid(SECOND.into())).then(|| Val::timestamp(time, offset))
}

pub(super) fn format_timestamp(at: &Timestamp) -> String {
    let local = at.time + i128::from(at.offset);
    let [year, month, day, hour, minute, second] = [Year, Month, Date, Hours, Minutes, Seconds].map(|f| part(f, local));
    let fraction = format!(".{:09}", local.rem_euclid(SECOND.into()));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    let zone = match at.offset / MINUTE {
        0 => "Z".to_owned(),
        minutes => {
            format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
        }
    };
    format!("{year:04}-{:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}", month + 1)
}
