//! Builds the input files of a simulated run.

use std::fmt::{Display, Write};

use fastrand::Rng;

/// The contents of the files of one decision.
pub(super) struct Inputs {
    pub(super) candidate: String,
    pub(super) baseline: Option<String>,
    pub(super) labels: Option<String>,
}

impl Inputs {
    pub(super) fn from_text(candidate: String) -> Self {
        Self {
            candidate,
            baseline: None,
            labels: None,
        }
    }
}

impl From<ScoreTable> for Inputs {
    fn from(table: ScoreTable) -> Self {
        Self::from_text(table.to_csv())
    }
}

/// A long score file of the metric `x`. The id of a case is its index.
pub(super) struct ScoreTable {
    value_column: &'static str,
    is_judged: bool,
    /// The tag's name, and its value for each case.
    tag: Option<(&'static str, Vec<usize>)>,
    /// The cells of each case's attempts.
    cases: Vec<Vec<String>>,
}

/// Formats a missing value as an empty cell.
pub(super) fn format_optional(value: Option<impl Display>) -> String {
    value.map_or_default(|value| value.to_string())
}

impl ScoreTable {
    pub(super) fn from_verdicts(verdicts: impl Iterator<Item = impl Display>) -> Self {
        Self::from_verdict_attempts(verdicts.map(|verdict| vec![verdict]))
    }

    pub(super) fn from_scores(scores: impl Iterator<Item = impl Display>) -> Self {
        Self::from_score_attempts(scores.map(|score| vec![score]))
    }

    pub(super) fn from_verdict_attempts(cases: impl Iterator<Item = Vec<impl Display>>) -> Self {
        Self {
            value_column: "passed",
            is_judged: false,
            tag: None,
            cases: cases
                .map(|attempts| attempts.iter().map(ToString::to_string).collect())
                .collect(),
        }
    }

    pub(super) fn from_score_attempts(cases: impl Iterator<Item = Vec<impl Display>>) -> Self {
        Self {
            value_column: "score",
            ..Self::from_verdict_attempts(cases)
        }
    }

    /// Attributes the values to the judge `j`.
    pub(super) fn with_judge(self) -> Self {
        Self {
            is_judged: true,
            ..self
        }
    }

    pub(super) fn with_tag(self, name: &'static str, get_value: impl Fn(usize) -> usize) -> Self {
        let values = (0..self.cases.len()).map(get_value).collect();
        Self {
            tag: Some((name, values)),
            ..self
        }
    }

    pub(super) fn compare_with(self, baseline: &Self) -> Inputs {
        Inputs {
            baseline: Some(baseline.to_csv()),
            ..self.into()
        }
    }

    fn to_csv(&self) -> String {
        let (grader_column, grader) = if self.is_judged {
            ("judge", "j")
        } else {
            ("deterministic", "true")
        };
        let mut csv = format!(
            "case_id,repeat,criterion,{},{grader_column}",
            self.value_column
        );
        if let Some((name, _)) = &self.tag {
            write!(csv, ",{name}").unwrap();
        }
        for (case_index, attempts) in self.cases.iter().enumerate() {
            for (attempt_index, value) in attempts.iter().enumerate() {
                write!(csv, "\n{case_index},{attempt_index},x,{value},{grader}").unwrap();
                if let Some((_, values)) = &self.tag {
                    write!(csv, ",{}", values[case_index]).unwrap();
                }
            }
        }
        csv + "\n"
    }
}

/// Paired verdicts, of which the proportion `improved` become true and `regressed` become false.
pub(super) fn draw_verdict_changes(
    rng: &mut Rng,
    case_count: usize,
    improved: f64,
    regressed: f64,
) -> Inputs {
    let uniform_draws: Vec<f64> = (0..case_count).map(|_| rng.f64()).collect();
    let baseline = ScoreTable::from_verdicts(uniform_draws.iter().map(|&draw| draw >= improved));
    ScoreTable::from_verdicts(uniform_draws.iter().map(|&draw| draw < 1.0 - regressed))
        .compare_with(&baseline)
}

/// `attempt_count` independent verdicts for each of `pass_probabilities`.
pub(super) fn draw_attempts(
    rng: &mut Rng,
    pass_probabilities: &[f64],
    attempt_count: usize,
) -> ScoreTable {
    ScoreTable::from_verdict_attempts(pass_probabilities.iter().map(|&probability| {
        (0..attempt_count)
            .map(|_| rng.f64() < probability)
            .collect()
    }))
}

/// Pass probabilities with mean 0.75: 60% of the cases always pass, 10% never do, and 30% are flaky.
pub(super) fn list_unequal_probabilities(case_count: usize, factor: f64) -> Vec<f64> {
    const PATTERN: [f64; 10] = [1.0, 1.0, 1.0, 0.8, 1.0, 0.5, 1.0, 0.2, 1.0, 0.0];
    assert!(case_count.is_multiple_of(PATTERN.len()));
    PATTERN
        .iter()
        .cycle()
        .take(case_count)
        .map(|probability| probability * factor)
        .collect()
}
