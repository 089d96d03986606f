//! The sentences for what a run measured apart from its rules.

use super::measurement::{Comparison, describe_sample, format_missing_suffix, format_p_value};
use super::number_format::NumberFormat;
use super::subjects::SubjectNamer;
use crate::decision::{
    Breakdown, Decision, Difference, MetricSummary, Risk, RuleKind, SignificantDrop, Subject, Unit,
};
use crate::report::{
    BreakdownReport, BreakdownRowReport, DifferenceReport, DropReport, MetricReport, Plot,
    RiskReport, format_title,
};
use crate::stats::compute_complement;
use crate::text::{format_count, quote_name};

/// Builds the parts of a report that no rule decides.
pub(super) struct SummaryBuilder<'a> {
    decision: &'a Decision,
    namer: SubjectNamer,
    /// The metrics that a `max_failure_rate` rule reads, which every table shows as failure rates.
    failure_rate_metrics: foldhash::HashSet<(&'a str, &'a Subject)>,
}

impl<'a> SummaryBuilder<'a> {
    pub(super) fn new(decision: &'a Decision, namer: SubjectNamer) -> Self {
        let failure_rate_metrics = decision
            .rules
            .iter()
            .filter(|rule| rule.requirement.kind == RuleKind::FailureRate)
            .map(|rule| (rule.requirement.metric.as_str(), &rule.subject))
            .collect();
        Self {
            decision,
            namer,
            failure_rate_metrics,
        }
    }

    fn shows_failure_rate(&self, metric: &str, subject: &Subject) -> bool {
        self.failure_rate_metrics.contains(&(metric, subject))
    }

    pub(super) fn build_metric(&self, metric: &MetricSummary) -> MetricReport {
        let format = NumberFormat {
            unit: metric.unit,
            is_difference: false,
        };
        let sample = describe_sample(&metric.counts, "case");
        let measured = if metric.counts.observed == 0 {
            format!(
                "nothing to read in {}",
                format_count(metric.counts.cases, "case")
            )
        } else if metric.unit == Unit::Number {
            format!(
                "mean {} on {sample}",
                format.format_interval(metric.interval, &[])
            )
        } else if self.shows_failure_rate(&metric.name, &metric.subject) {
            let figures = format.format_interval(metric.interval.to_mirrored(), &[]);
            format!("{figures} failing on {sample}")
        } else {
            format!(
                "{} on {sample}",
                format.format_interval(metric.interval, &[])
            )
        };
        MetricReport {
            summary: metric.clone(),
            subject_text: self.namer.format_subject(&metric.subject),
            measured,
        }
    }

    pub(super) fn build_difference(&self, difference: &Difference) -> DifferenceReport {
        let pairs = format_count(difference.pairs, "pair");
        let mut report = DifferenceReport {
            difference: difference.clone(),
            subject_text: self.namer.format_subject(&difference.subject),
            measured: format!("nothing to read in {pairs}"),
            plot: None,
        };
        if difference.interval.estimate.is_some() {
            let format = NumberFormat {
                unit: difference.unit,
                is_difference: true,
            };
            let comparison = Comparison {
                baseline: difference.baseline_estimate,
                candidate: difference.candidate_estimate,
                is_median: difference.median,
                interval: difference.interval,
            };
            let change = comparison.format_change(format, &[0.0]);
            let missing = format_missing_suffix(difference.missing);
            report.measured = format!("{change} on {pairs}{missing}");
            report.plot = Some(Plot {
                interval: difference.interval,
                unadjusted: None,
                floor: Some(0.0),
                ceiling: None,
            });
        }
        report
    }

    pub(super) fn build_risk(&self, risk: &Risk) -> RiskReport {
        RiskReport {
            risk: risk.clone(),
            subject_text: self.namer.format_subject(&risk.subject),
            measured: NumberFormat::PROPORTION.format_interval(risk.defect_rate, &[])
                + &format_missing_suffix(risk.attempts.missing),
        }
    }

    pub(super) fn build_breakdown(&self, breakdown: &Breakdown) -> BreakdownReport {
        let shows_failure_rate = self.shows_failure_rate(&breakdown.metric, &breakdown.subject);
        let mut dropped_groups = Vec::new();
        for drop in &self.decision.summary.drops {
            if drop.metric == breakdown.metric
                && drop.subject == breakdown.subject
                && drop.tag.as_ref() == Some(&breakdown.tag)
            {
                dropped_groups.push(&drop.group);
            }
        }
        let mut rows = Vec::new();
        for row in &breakdown.rows {
            let mut displayed_interval = row.interval;
            let mut displayed_baseline = row.baseline_estimate;
            if shows_failure_rate {
                displayed_interval = displayed_interval.to_mirrored();
                displayed_baseline = displayed_baseline.map(compute_complement);
            }
            rows.push(BreakdownRowReport {
                row: row.clone(),
                significant_drop: dropped_groups.contains(&&row.name),
                measured: NumberFormat::PROPORTION.format_interval(displayed_interval, &[])
                    + &format_missing_suffix(row.missing),
                displayed_interval,
                displayed_baseline,
            });
        }
        BreakdownReport {
            metric: breakdown.metric.clone(),
            system: breakdown.subject.system.clone(),
            tag: breakdown.tag.clone(),
            rows,
            subject: self.namer.format_subject(&breakdown.subject),
            shows_failure_rate,
        }
    }

    /// Returns the baseline's and the candidate's rate, on the scale that the rules show.
    pub(super) fn get_displayed_rates(&self, drop: &SignificantDrop) -> [f64; 2] {
        let rates = [drop.baseline_estimate, drop.candidate_estimate];
        if self.shows_failure_rate(&drop.metric, &drop.subject) {
            rates.map(compute_complement)
        } else {
            rates
        }
    }

    pub(super) fn build_drop(&self, drop: &SignificantDrop) -> DropReport {
        let subject = self.namer.format_subject(&drop.subject);
        let mut metric = format_title(&drop.metric, subject.as_deref());
        if self.shows_failure_rate(&drop.metric, &drop.subject) {
            metric = format!("the failure rate of {metric}");
        }
        let scope = match (&drop.tag, &drop.group) {
            (Some(tag), Some(group)) => format!("In {} {}", quote_name(tag), quote_name(group)),
            (Some(tag), None) => format!("In the cases with no {}", quote_name(tag)),
            (None, _) => "Overall".to_owned(),
        };
        let [baseline, candidate] = self.get_displayed_rates(drop);
        let verb = if candidate < baseline { "fell" } else { "rose" };
        DropReport {
            drop: drop.clone(),
            summary: format!(
                "{scope}, {metric} {verb} from {} to {} ({}, {}).",
                NumberFormat::PROPORTION.format_value(baseline),
                NumberFormat::PROPORTION.format_value(candidate),
                format_count(drop.pairs, "case"),
                format_p_value(drop.p_value)
            ),
        }
    }
}
