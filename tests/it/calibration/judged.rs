//! Rules on a judged metric. The error rate is over the draws of the run and of the labels.

use std::fmt::Write;

use fastrand::Rng;

use super::scenario::Scenario;
use super::table::{Inputs, ScoreTable, draw_attempts, list_unequal_probabilities};

/// A simulated judge, and the number of labels of each class that validate it.
#[derive(Clone, Copy)]
struct Judge {
    recall: f64,
    false_alarm_rate: f64,
    label_count: usize,
}

/// A weaker judge needs more labels to meet the default minimum recall.
const JUDGES: [Judge; 6] = [
    Judge {
        recall: 0.6,
        false_alarm_rate: 0.0,
        label_count: 150,
    },
    Judge {
        recall: 0.6,
        false_alarm_rate: 0.1,
        label_count: 150,
    },
    Judge {
        recall: 0.8,
        false_alarm_rate: 0.0,
        label_count: 30,
    },
    Judge {
        recall: 0.85,
        false_alarm_rate: 0.03,
        label_count: 30,
    },
    Judge {
        recall: 1.0,
        false_alarm_rate: 0.0,
        label_count: 20,
    },
    Judge {
        recall: 1.0,
        false_alarm_rate: 0.1,
        label_count: 20,
    },
];
const LABELS_HEADER: &str = "case_id,criterion,label,judge_passed,judge\n";
const SCORE_METRICS: &str =
    "metrics: {x: {range: [1, 5], better: higher}, good: {from: x, pass_min: 3}}";

impl Judge {
    /// The probability of a pass on an answer that is bad with probability `bad_rate`.
    fn compute_pass_probability(self, bad_rate: f64) -> f64 {
        1.0 - bad_rate * self.recall - (1.0 - bad_rate) * self.false_alarm_rate
    }

    fn draw_verdicts(self, rng: &mut Rng, case_count: usize, bad_rate: f64) -> ScoreTable {
        draw_attempts(
            rng,
            &vec![self.compute_pass_probability(bad_rate); case_count],
            1,
        )
        .with_judge()
    }

    /// Rows of labels on earlier answers to the cases from `first_case_index` upward.
    fn draw_label_rows(self, rng: &mut Rng, criterion: &str, first_case_index: usize) -> String {
        let mut rows = String::new();
        for index in 0..2 * self.label_count {
            let is_good = index < self.label_count;
            let verdict = rng.f64() < self.compute_pass_probability(f64::from(!is_good));
            writeln!(
                rows,
                "{},{criterion},{is_good},{verdict},j",
                first_case_index + index
            )
            .unwrap();
        }
        rows
    }

    fn add_labels(self, rng: &mut Rng, criterion: &str, inputs: Inputs) -> Inputs {
        let labels = LABELS_HEADER.to_owned() + &self.draw_label_rows(rng, criterion, 0);
        Inputs {
            labels: Some(labels),
            ..inputs
        }
    }

    /// 300 answers whose true score is 1 with probability `bad_rate`, and otherwise 5.
    fn draw_scores(self, rng: &mut Rng, bad_rate: f64) -> Inputs {
        let pass_probability = self.compute_pass_probability(bad_rate);
        let scores = (0..300).map(|_| if rng.f64() < pass_probability { 5 } else { 1 });
        let inputs = ScoreTable::from_scores(scores).with_judge().into();
        self.add_labels(rng, "good", inputs)
    }

    /// Scores like those of `draw_scores`, with a baseline whose true scores are all 5.
    fn draw_score_pairs(self, rng: &mut Rng, bad_rate: f64) -> Inputs {
        let baseline = Some(self.draw_scores(rng, 0.0).candidate);
        Inputs {
            baseline,
            ..self.draw_scores(rng, bad_rate)
        }
    }

    /// The judge has its error rates on the first 300 cases, and makes no error on the other 300.
    fn draw_slice(self, rng: &mut Rng, bad_rate: f64) -> Inputs {
        let mut probabilities = [0.7; 600];
        probabilities[..300].fill(self.compute_pass_probability(bad_rate));
        let table = draw_attempts(rng, &probabilities, 1)
            .with_judge()
            .with_tag("plugin", |index| index / 300);
        let exact_judge = Self {
            recall: 1.0,
            false_alarm_rate: 0.0,
            ..self
        };
        let labels = LABELS_HEADER.to_owned()
            + &self.draw_label_rows(rng, "x", 0)
            + &exact_judge.draw_label_rows(rng, "x", 300);
        Inputs {
            labels: Some(labels),
            ..table.into()
        }
    }

    /// 8 rounds of 40 unequal cases, whose true pass rate is lower by `drop` than the baseline's.
    fn draw_rounds(self, rng: &mut Rng, drop: f64) -> Inputs {
        let [candidate, baseline] = [1.0 - drop / 0.75, 1.0].map(|factor| {
            let mut probabilities = list_unequal_probabilities(40, factor);
            for probability in &mut probabilities {
                *probability = self.compute_pass_probability(1.0 - *probability);
            }
            draw_attempts(rng, &probabilities, 8).with_judge()
        });
        self.add_labels(rng, "x", candidate.compare_with(&baseline))
    }
}

fn list_judge_scenarios(judge: Judge) -> Vec<Scenario> {
    let population = format!(
        "recall {:.0}%, false alarms {:.0}%, {} labels per class",
        judge.recall * 100.0,
        judge.false_alarm_rate * 100.0,
        judge.label_count
    );
    vec![
        Scenario::new(
            "rate",
            &population,
            "rules: [{id: r, metric: x, min: 0.7}]",
            move |rng, scale| {
                let inputs = judge.draw_verdicts(rng, 300, 0.3 * scale).into();
                judge.add_labels(rng, "x", inputs)
            },
        ),
        Scenario::new(
            "slice",
            &population,
            "rules: [{id: r, metric: x, min: 0.7, where: {plugin: 0}}]",
            move |rng, scale| judge.draw_slice(rng, 0.3 * scale),
        ),
        Scenario::new(
            "mean",
            &population,
            &format!("{SCORE_METRICS}\nrules: [{{id: r, metric: x, min: 3.8}}]"),
            move |rng, scale| judge.draw_scores(rng, 0.3 * scale),
        ),
        Scenario::new(
            "quantile",
            &population,
            &format!("{SCORE_METRICS}\nrules: [{{id: r, metric: x, quantile: 0.3, min: 4}}]"),
            move |rng, scale| judge.draw_scores(rng, 0.3 * scale),
        ),
        Scenario::new(
            "non-inferiority",
            &population,
            "rules: [{id: r, metric: x, kind: non_inferiority, margin: 20%, direction: min}]",
            move |rng, scale| {
                let baseline = judge.draw_verdicts(rng, 300, 0.05);
                let inputs = judge
                    .draw_verdicts(rng, 300, 0.05 + 0.2 * scale)
                    .compare_with(&baseline);
                judge.add_labels(rng, "x", inputs)
            },
        ),
        Scenario::new(
            "median difference",
            &population,
            &format!(
                "{SCORE_METRICS}\nrules: [{{id: r, metric: x, kind: non_inferiority, quantile: 0.5, margin: 1}}]"
            ),
            move |rng, scale| judge.draw_score_pairs(rng, 0.5 * scale),
        ),
        Scenario::new(
            "non-inferiority, 8 rounds",
            &population,
            "inference: suite\nmax_rounds: 8\n\
             rules: [{id: r, metric: x, kind: non_inferiority, margin: 20%, direction: min}]",
            move |rng, scale| judge.draw_rounds(rng, 0.2 * scale),
        ),
    ]
}

pub(super) fn list_scenarios() -> Vec<Scenario> {
    JUDGES.into_iter().flat_map(list_judge_scenarios).collect()
}
