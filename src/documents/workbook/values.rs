//! A cell's value as JSON, and what its number format makes of it.

use calamine::{Data, ExcelDateTime};
use serde_json::Value;
use ssfmt::{FormatOptions, NumberFormat};

pub(super) fn value(cell: &Data) -> Value {
    match cell {
        Data::Empty => Value::Null,
        Data::Int(number) => (*number).into(),
        Data::Float(number) => whole_if_possible(*number),
        Data::Bool(flag) => (*flag).into(),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            text.as_str().into()
        }
        Data::DateTime(date) => date_value(date),
        Data::Error(error) => error.to_string().into(),
    }
}

fn whole_if_possible(number: f64) -> Value {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if number.fract() == 0.0 && number.abs() <= EXACT {
        (number as i64).into()
    } else {
        number.into()
    }
}

/// A date as JavaScript writes it in JSON. A time of day or a duration has no date to give.
fn date_value(date: &ExcelDateTime) -> Value {
    const YEAR_10000: f64 = 2_958_466.0;
    let days = date.as_f64();
    if !(0.0..YEAR_10000).contains(&days) {
        return whole_if_possible(days);
    }
    if date.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        return format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            .into();
    }
    let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z").into()
}

/// What stands for a formula that has no stored result.
pub(super) fn uncalculated(formula: &str) -> Value {
    let formula = formula.trim_start_matches("of:").trim_start_matches('=');
    format!("={formula} (never calculated)").into()
}

/// The format with this code, unless it can only group or round digits, or is for dates.
pub(super) fn telling_format(code: &str) -> Option<NumberFormat> {
    let is_plain = ["General", "0", "0.00", "#,##0", "#,##0.00", "@"].contains(&code);
    NumberFormat::parse(code).ok().filter(|format| !is_plain && !format.is_date_format())
}

/// The number as a person sees it, if that adds a unit, a scale or leading zeros.
pub(super) fn shown(number: f64, format: &NumberFormat) -> Option<String> {
    let shown = format.format(number, &FormatOptions::default());
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(shown).filter(|shown| says_more(shown, number))
}

/// Whether `shown` is more than `number` with its digits grouped or rounded.
pub(super) fn says_more(shown: &str, number: f64) -> bool {
    let digits = shown.replace(',', "");
    let is_padded = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let is_same = digits.parse::<f64>().is_ok_and(|read| (read - number).abs() <= 0.5);
    !shown.is_empty() && (is_padded || !is_same)
}
