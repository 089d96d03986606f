//! Numbers in a policy or on the command line.

use super::document::Span;

/// A finite threshold. Equality compares only the value.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub value: f64,
    pub notation: NumberNotation,
    pub span: Span,
}

impl PartialEq for Limit {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// How a number was written, which indicates the scale that its author assumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberNotation {
    Integer,
    Decimal,
    Percent,
}

/// Parses a finite number such as `0.02`, `2e-2` or `2%`.
pub fn parse_number(text: &str) -> Option<(f64, NumberNotation)> {
    let text = text.trim();
    let (parsed, notation) = match text.strip_suffix('%') {
        // Division by 100 would round twice, so `0.7%` would not equal `0.007`.
        Some(percent) => (
            format!("{}e-2", percent.trim_end()).parse::<f64>(),
            NumberNotation::Percent,
        ),
        None if text.parse::<i64>().is_ok() => (text.parse(), NumberNotation::Integer),
        None => (text.parse(), NumberNotation::Decimal),
    };
    match parsed {
        Ok(value) if value.is_finite() => Some((value, notation)),
        _ => None,
    }
}
