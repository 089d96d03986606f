//! Chooses the number of rows of a sheet, so that one sheet is usually enough.
//!
//! These are planning figures. No decision depends on them.

use crate::judge::{JudgeStatus, JudgeValidationResult};
use crate::stats::{JudgeAdjustment, OneSidedTest, Recall, Sample, search_exponential};

/// The number of labels of one class that validates a judge of 85% recall about 9 times in 10.
const VALIDATION_LABEL_COUNT: u64 = 20;

const MIN_ROW_COUNT: usize = 60;
/// Beyond this, adding a weaker version's answers is less work than labelling more of one run's.
const MAX_ROW_COUNT: usize = 400;
/// The sheet grows for a demand that it cannot meet only if it would supply this much of it.
const MIN_USEFUL_FRACTION: f64 = 0.35;
/// A demand that the sheet supplies less than this much of is reported as short.
const SUFFICIENT_FRACTION: f64 = 0.75;

/// The accuracy that is assumed of a judge before it has labels.
const ASSUMED_RECALL: f64 = 0.85;
const ASSUMED_FALSE_ALARM_RATE: f64 = 0.03;
/// No rule's demand is larger: a rule that needs more is too close to its limit.
const MAX_BAD_LABEL_COUNT: u64 = 100;

/// Additional labels of one class that validation, or one slice of a rule, needs.
#[derive(Clone, Debug)]
pub struct LabelDemand {
    /// `None` for the judge's validation.
    pub rule_id: Option<String>,
    /// The class, as people's verdict.
    pub verdict: bool,
    pub label_count: u64,
    /// The number of drawable answers in the slice.
    pub answer_count: u64,
    /// How many of those the judge gave `verdict`.
    pub judged_count: u64,
}

impl LabelDemand {
    /// The number of drawable answers in the slice that people are expected to give the verdict.
    fn estimate_class_count(&self) -> f64 {
        let judged_count = self.judged_count as f64;
        let false_alarm_count = ASSUMED_FALSE_ALARM_RATE * self.answer_count as f64;
        let corrected =
            (judged_count - false_alarm_count) / (ASSUMED_RECALL - ASSUMED_FALSE_ALARM_RATE);
        corrected.clamp(judged_count / 2.0, judged_count)
    }
}

/// A demand that a sheet is not expected to meet.
#[derive(Clone, Debug)]
pub struct ShortDemand {
    pub demand: LabelDemand,
    pub expected_count: u64,
}

#[derive(Clone, Debug)]
pub struct SheetSize {
    pub row_count: usize,
    pub short_demands: Vec<ShortDemand>,
}

/// Sizes a uniform sheet from `population_count` answers, unless `requested_count` fixes its size.
pub fn choose_sheet_size(
    demands: &[LabelDemand],
    population_count: usize,
    requested_count: Option<usize>,
) -> SheetSize {
    let population = population_count.max(1) as f64;
    let max_row_count = MAX_ROW_COUNT.min(population_count);
    let mut row_count = MIN_ROW_COUNT;
    for demand in demands.iter().filter(|demand| demand.label_count > 0) {
        let class_rate = demand.estimate_class_count() / population;
        let label_count = demand.label_count as f64;
        if class_rate * max_row_count as f64 >= MIN_USEFUL_FRACTION * label_count {
            let needed_count = (label_count / class_rate).ceil() as usize;
            row_count = row_count.max(needed_count.next_multiple_of(10).min(max_row_count));
        }
    }
    let row_count = requested_count.unwrap_or(row_count.min(population_count));
    let mut short_demands = Vec::new();
    for demand in demands {
        let expected_count =
            demand.estimate_class_count() * row_count.min(population_count) as f64 / population;
        if expected_count < SUFFICIENT_FRACTION * demand.label_count as f64 {
            short_demands.push(ShortDemand {
                demand: demand.clone(),
                expected_count: expected_count.round() as u64,
            });
        }
    }
    SheetSize {
        row_count,
        short_demands,
    }
}

/// The number of labelled bad answers with which `sample` is expected to pass a ceiling of `limit`
/// on its bad rate, or `None` if labels alone cannot make it pass.
pub fn find_required_bad_count(sample: &Sample, limit: f64, alpha: f64) -> Option<u64> {
    let is_enough = |label_count: u64| {
        let recall = Recall {
            true_positives: ASSUMED_RECALL * label_count as f64,
            false_negatives: (1.0 - ASSUMED_RECALL) * label_count as f64,
        };
        OneSidedTest {
            limit,
            alpha,
            adjustment: JudgeAdjustment::Rate(recall),
        }
        .is_significant(sample)
    };
    if !is_enough(MAX_BAD_LABEL_COUNT) {
        return None;
    }
    let min_count = search_exponential(1, MAX_BAD_LABEL_COUNT, is_enough)?;
    // The number of bad answers on a sheet is about Poisson, so one standard deviation is added.
    Some(min_count + min_count.isqrt())
}

/// The number of additional labels of the class `verdict` that are expected to validate a judge.
///
/// `validation` is the judge's result on its current labels, if it has any.
pub fn estimate_validation_demand(
    validation: Option<&JudgeValidationResult>,
    verdict: bool,
) -> u64 {
    let Some(validation) =
        validation.filter(|validation| validation.status != JudgeStatus::BelowBar)
    else {
        return VALIDATION_LABEL_COUNT;
    };
    let Some(more_labels) = validation.more_labels else {
        return 0;
    };
    let min_count = if verdict {
        more_labels.yes
    } else {
        more_labels.no
    };
    if min_count == 0 {
        return 0;
    }
    // The minimum assumes that the judge agrees with every new label.
    VALIDATION_LABEL_COUNT
        .saturating_sub(validation.counts.count_class(verdict))
        .max(2 * min_count)
}
