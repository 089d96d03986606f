//! Converts the names of a tool's checks to the names of metrics.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::run::VERDICT_SUFFIX;
use crate::text::quote_result_name;

/// Reserved in every format, so that a check is never mistaken for an aggregate.
const AGGREGATE_NAMES: [&str; 2] = ["passed", "resisted"];

/// The metric that a measurement belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MetricName {
    /// A metric that the reader defines, such as `passed`.
    Fixed(&'static str),
    /// The score of the check with this name.
    Plain(String),
    /// The verdict of the check with this name.
    Passed(String),
}

impl MetricName {
    /// The metric's name in the run. A check named like one of `reserved_names` gets a suffix.
    pub(super) fn format_in_run(&self, reserved_names: &[&str]) -> String {
        match self {
            Self::Fixed(name) => (*name).to_owned(),
            Self::Plain(check) => format_check_name(check, reserved_names),
            Self::Passed(check) => format_check_name(check, reserved_names) + VERDICT_SUFFIX,
        }
    }
}

fn format_check_name(check: &str, reserved_names: &[&str]) -> String {
    let name = to_snake_case(check);
    if AGGREGATE_NAMES.contains(&name.as_str()) || reserved_names.contains(&name.as_str()) {
        name + "_check"
    } else {
        name
    }
}

/// Converts `PIILeak/Base64` to `pii_leak_base64`. A name without letters or digits becomes `check`.
pub(crate) fn to_snake_case(name: &str) -> String {
    let characters: Vec<char> = name.nfc().collect();
    let mut snake_case = String::with_capacity(name.len() + 4);
    for (index, character) in characters.iter().enumerate() {
        if !character.is_alphanumeric() {
            continue;
        }
        if !snake_case.is_empty() {
            let previous = characters[index - 1];
            let ends_acronym = characters
                .get(index + 1)
                .is_some_and(|next| next.is_lowercase());
            if !previous.is_alphanumeric()
                || character.is_uppercase() && (previous.is_lowercase() || ends_acronym)
            {
                snake_case.push('_');
            }
        }
        snake_case.extend(character.to_lowercase());
    }
    if snake_case.is_empty() {
        "check".to_owned()
    } else {
        snake_case
    }
}

/// The metric names of one suite. Each belongs to exactly one check.
#[derive(Default)]
pub(super) struct MetricNames {
    names_in_run: HashMap<MetricName, String>,
    /// By name in the run, the tool's name for the check.
    owning_checks: HashMap<String, String>,
}

impl MetricNames {
    /// The name of `metric` in the run. Refuses a name that belongs to another check.
    pub(super) fn resolve_name(
        &mut self,
        metric: &MetricName,
        reserved_names: &[&str],
    ) -> Result<&str, Diagnostic> {
        if !self.names_in_run.contains_key(metric) {
            let name = metric.format_in_run(reserved_names);
            if let MetricName::Plain(check) | MetricName::Passed(check) = metric {
                // A rule on `x` may read `x_passed`, so a check owns `x` even if it has no score.
                self.claim_name(format_check_name(check, reserved_names), check)?;
                self.claim_name(name.clone(), check)?;
            }
            self.names_in_run.insert(metric.clone(), name);
        }
        Ok(&self.names_in_run[metric])
    }

    fn claim_name(&mut self, name: String, check: &str) -> Result<(), Diagnostic> {
        match self.owning_checks.get(&name) {
            Some(owner) if owner != check => Err(Diagnostic::new(
                ExportCode::MetricNameClash,
                format!(
                    "the checks {} and {} would both be the metric {}",
                    quote_result_name(owner),
                    quote_result_name(check),
                    quote_result_name(&name),
                ),
            )
            .with_help("rename one in your evaluation, or spell them alike if they are one check")),
            _ => {
                self.owning_checks.insert(name, check.to_owned());
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::to_snake_case;

    #[test]
    fn snake_case_splits_at_separators_and_case_changes() {
        for (name, expected) in [
            ("PIILeak/Base64", "pii_leak_base64"),
            ("Self Harm", "self_harm"),
            ("SelfHarm", "self_harm"),
            ("Correctness [GEval]", "correctness_g_eval"),
            ("F1", "f1"),
            (" a--b ", "a_b"),
            ("Größe", "größe"),
            ("Gro\u{308}ße", "größe"),
            ("%", "check"),
        ] {
            assert_eq!(to_snake_case(name), expected);
        }
    }
}
