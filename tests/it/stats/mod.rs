//! The statistics, against reference values, an exact recurrence and exact enumeration.

mod comparisons;
mod coverage;
mod intervals;
mod kernel;

use serde_json::Value;

use crate::support::get_fixture_path;

/// The one-sided error rate at 95% confidence.
const ALPHA: f64 = 0.025;

/// One table of the values that `tests/reference/generate_vectors.py` computes with SciPy.
pub(crate) fn load_vectors(table_name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(get_fixture_path("vectors.json")).unwrap();
    let tables: Value = serde_json::from_str(&text).unwrap();
    let rows = tables[table_name].as_array().unwrap().clone();
    assert!(!rows.is_empty());
    rows
}

pub(crate) fn parse_numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

/// Asserts an error of at most 1e-7 of `range_width`, and a relative error of at most 1e-6.
#[track_caller]
pub(crate) fn assert_close(actual: f64, expected: &Value, range_width: f64) {
    let expected = expected.as_f64().unwrap();
    let error = (actual - expected).abs();
    assert!(
        error <= 1e-7 * range_width && error <= 1e-6 * expected.abs(),
        "expected {expected}, got {actual}"
    );
}
