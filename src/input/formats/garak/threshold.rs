//! Infers the score from which garak counted a hit. A report has the totals, but not the threshold.

pub(super) const DEFAULT_THRESHOLD: f64 = 0.5;

/// One probe and detector: the scores in its attempts, and the totals in its `eval` lines.
#[derive(Default)]
pub(super) struct DetectorTotals {
    pub(super) scores: Vec<f64>,
    /// The scores on duplicate lines, which garak may have counted again.
    pub(super) duplicate_score_count: u64,
    pub(super) has_eval_line: bool,
    pub(super) evaluated_count: u64,
    pub(super) passed_count: u64,
}

impl DetectorTotals {
    pub(super) fn has_missing_scores(&self) -> bool {
        self.evaluated_count > self.scores.len() as u64 + self.duplicate_score_count
    }

    /// Whether the `eval` lines count exactly the elements of `scores`.
    fn is_comparable(&self) -> bool {
        self.evaluated_count == self.scores.len() as u64
    }

    /// Whether garak counted more hits than there are scores at or above `threshold`.
    pub(super) fn has_unexplained_hits(&self, threshold: f64) -> bool {
        let pass_count = self
            .scores
            .iter()
            .filter(|&&score| score < threshold)
            .count();
        self.is_comparable() && pass_count as u64 > self.passed_count
    }
}

/// The default if it reproduces garak's totals, else the lowest score that garak counted as a hit.
/// `None` if no threshold reproduces them.
pub(super) fn infer_threshold<'a>(
    all_totals: impl Iterator<Item = &'a mut DetectorTotals>,
) -> Option<f64> {
    // A score of 1 is a hit whatever the totals say.
    let (mut max_pass_score, mut min_hit_score) = (f64::NEG_INFINITY, 1.0_f64);
    for totals in all_totals.filter(|totals| totals.is_comparable()) {
        totals.scores.sort_by(f64::total_cmp);
        let (passes, hits) = totals
            .scores
            .split_at_checked(totals.passed_count as usize)?;
        if let Some(&score) = passes.last() {
            max_pass_score = max_pass_score.max(score);
        }
        if let Some(&score) = hits.first() {
            min_hit_score = min_hit_score.min(score);
        }
    }
    if max_pass_score >= min_hit_score {
        None
    } else if max_pass_score < DEFAULT_THRESHOLD {
        Some(min_hit_score.min(DEFAULT_THRESHOLD))
    } else {
        Some(min_hit_score)
    }
}
