//! Whether a model judge agrees with people well enough to decide a release.

use schemars::JsonSchema;
use serde::Serialize;

use crate::policy::JudgeThresholds;
use crate::stats::{
    Recall, SampleBuilder, compute_complement, compute_rate_interval, find_min_label_count,
};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JudgeStatus {
    Validated,
    /// The policy does not require validation.
    Unchecked,
    /// There are no labels, or too few to decide a threshold.
    NotValidated,
    /// The labels were made on another judge, version or rubric.
    RecalibrationRequired,
    /// A measure's whole interval is beyond its threshold.
    BelowBar,
}

/// Labelled answers, counted by people's verdict and the judge's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Counts")]
pub struct ConfusionMatrix {
    /// People yes, judge yes.
    pub tp: u64,
    /// People yes, judge no.
    pub r#fn: u64,
    /// People no, judge yes.
    pub fp: u64,
    /// People no, judge no.
    pub tn: u64,
}

/// One measure of a judge's accuracy, with its interval and its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Measure {
    pub estimate: Option<f64>,
    pub lower: f64,
    pub upper: f64,
    /// The policy's threshold.
    pub bar: f64,
    /// `validated`, `below_bar`, or `not_validated` when the interval contains the threshold.
    pub status: JudgeStatus,
}

/// The fewest additional labels that validate a judge, provided that it agrees with all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct MoreLabels {
    /// Answers that people label yes.
    pub yes: u64,
    /// Answers that people label no.
    pub no: u64,
    /// Those, plus answers with either label.
    pub total: u64,
}

/// A judge's accuracy on people's labels.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "JudgeCheck")]
pub struct JudgeValidationResult {
    pub status: JudgeStatus,
    pub labels: u64,
    pub counts: ConfusionMatrix,
    pub agreement: Measure,
    /// The judge's rate of yes minus people's.
    pub bias: Measure,
    /// Recall on the answers that people labelled yes.
    pub recall_yes: Measure,
    /// Recall on the answers that people labelled no.
    pub recall_no: Measure,
    /// Cohen's kappa.
    pub kappa: Option<f64>,
    pub more_labels: Option<MoreLabels>,
}

impl JudgeStatus {
    fn from_threshold_test(is_met: bool, is_violated: bool) -> Self {
        if is_met {
            Self::Validated
        } else if is_violated {
            Self::BelowBar
        } else {
            Self::NotValidated
        }
    }
}

impl Measure {
    /// The proportion of matches, which must be at least `threshold`.
    fn from_proportion(match_count: u64, mismatch_count: u64, threshold: f64, alpha: f64) -> Self {
        let (lower, upper) = compute_rate_interval(match_count, mismatch_count, 0, alpha);
        let label_count = match_count + mismatch_count;
        Self {
            estimate: (label_count > 0).then(|| match_count as f64 / label_count as f64),
            lower,
            upper,
            bar: threshold,
            status: JudgeStatus::from_threshold_test(lower >= threshold, upper < threshold),
        }
    }

    fn is_met(self) -> bool {
        self.status == JudgeStatus::Validated
    }
}

impl ConfusionMatrix {
    pub fn add_label(&mut self, people: bool, judge: bool) {
        match (people, judge) {
            (true, true) => self.tp += 1,
            (true, false) => self.r#fn += 1,
            (false, true) => self.fp += 1,
            (false, false) => self.tn += 1,
        }
    }

    pub fn count_labels(self) -> u64 {
        self.tp + self.r#fn + self.fp + self.tn
    }

    /// The number of answers that people gave `verdict`.
    pub fn count_class(self, verdict: bool) -> u64 {
        let (match_count, mismatch_count) = self.count_matches(verdict);
        match_count + mismatch_count
    }

    /// Of the answers that people gave `verdict`, how many the judge matched and how many it did not.
    pub fn count_matches(self, verdict: bool) -> (u64, u64) {
        if verdict {
            (self.tp, self.r#fn)
        } else {
            (self.tn, self.fp)
        }
    }

    pub fn get_recall(self, verdict: bool) -> Recall {
        let (match_count, mismatch_count) = self.count_matches(verdict);
        Recall {
            true_positives: match_count as f64,
            false_negatives: mismatch_count as f64,
        }
    }

    fn measure_recall(self, verdict: bool, threshold: f64, alpha: f64) -> Measure {
        let (match_count, mismatch_count) = self.count_matches(verdict);
        Measure::from_proportion(match_count, mismatch_count, threshold, alpha)
    }

    fn measure_agreement(self, threshold: f64, alpha: f64) -> Measure {
        Measure::from_proportion(self.tp + self.tn, self.r#fn + self.fp, threshold, alpha)
    }

    /// The mean of the judge's verdict minus the person's, which is -1, 0 or 1 on each answer.
    fn measure_bias(self, threshold: f64, alpha: f64) -> Measure {
        let mut builder = SampleBuilder::default();
        for (scaled, count) in [(0.0, self.r#fn), (0.5, self.tp + self.tn), (1.0, self.fp)] {
            builder.add_units(scaled, 1.0, count as f64);
        }
        let differences = builder.build_sample();
        let lower =
            2.0 * compute_complement(differences.to_mirrored().find_upper_bound(alpha)) - 1.0;
        let upper = 2.0 * differences.find_upper_bound(alpha) - 1.0;
        let label_count = self.count_labels();
        Measure {
            estimate: (label_count > 0)
                .then(|| (self.fp as f64 - self.r#fn as f64) / label_count as f64),
            lower,
            upper,
            bar: threshold,
            status: JudgeStatus::from_threshold_test(
                -threshold <= lower && upper <= threshold,
                upper < -threshold || threshold < lower,
            ),
        }
    }

    fn compute_kappa(self) -> Option<f64> {
        let [tp, r#fn, fp, tn] = [self.tp, self.r#fn, self.fp, self.tn].map(|count| count as f64);
        let denominator = (tp + fp) * (fp + tn) + (tp + r#fn) * (r#fn + tn);
        (denominator > 0.0).then(|| 2.0 * (tp * tn - r#fn * fp) / denominator)
    }

    /// These counts with more labels that the judge agrees with.
    fn add_matches(self, yes_count: u64, no_count: u64) -> Self {
        Self {
            tp: self.tp + yes_count,
            tn: self.tn + no_count,
            ..self
        }
    }

    fn find_more_labels(self, thresholds: JudgeThresholds, alpha: f64) -> Option<MoreLabels> {
        let min_recall = thresholds.minimum_recall;
        let yes = find_min_label_count(|count| {
            self.add_matches(count, 0)
                .measure_recall(true, min_recall, alpha)
                .is_met()
        })?;
        let no = find_min_label_count(|count| {
            self.add_matches(0, count)
                .measure_recall(false, min_recall, alpha)
                .is_met()
        })?;
        let other_count = find_min_label_count(|count| {
            let counts = self.add_matches(yes + count, no);
            counts
                .measure_agreement(thresholds.minimum_agreement, alpha)
                .is_met()
                && counts.measure_bias(thresholds.maximum_bias, alpha).is_met()
        })?;
        Some(MoreLabels {
            yes,
            no,
            total: yes + no + other_count,
        })
    }

    /// Tests each threshold on the worse endpoint of its measure's interval.
    pub fn validate_judge(self, thresholds: JudgeThresholds, alpha: f64) -> JudgeValidationResult {
        let agreement = self.measure_agreement(thresholds.minimum_agreement, alpha);
        let bias = self.measure_bias(thresholds.maximum_bias, alpha);
        let recall_yes = self.measure_recall(true, thresholds.minimum_recall, alpha);
        let recall_no = self.measure_recall(false, thresholds.minimum_recall, alpha);
        let mut status = JudgeStatus::from_threshold_test(self.count_labels() > 0, false);
        for measure in [agreement, bias, recall_yes, recall_no] {
            status = status.max(measure.status);
        }
        let more_labels = match status {
            JudgeStatus::NotValidated => self.find_more_labels(thresholds, alpha),
            _ => None,
        };
        JudgeValidationResult {
            status,
            labels: self.count_labels(),
            counts: self,
            agreement,
            bias,
            recall_yes,
            recall_no,
            kappa: self.compute_kappa(),
            more_labels,
        }
    }
}
