//! What the run measured apart from its rules: differences, breakdowns, risks and judges.

use serde::Serialize;

use super::badge::{Badge, Tone};
use super::chart::{Caption, Chart, ReferenceLines, RowValues};
use crate::decision::{Change, Unit};
use crate::explain::judge::{describe_threshold_status, list_measures};
use crate::explain::{NumberFormat, format_group_name};
use crate::judge::{ConfusionMatrix, JudgeStatus};
use crate::render::view::get_change_label;
use crate::report::{
    BreakdownReport, BreakdownRowReport, DifferenceReport, JudgeReport, RiskReport, format_title,
};
use crate::text::{format_count, quote_name};

const SEVERITY_BANDS: [&str; 4] = ["Very low, 0–1", "Low, 2–3", "Medium, 4–5", "High, 6–7"];
/// Keeps one severe answer among thousands visible.
const MIN_BAR_PERCENT: f64 = 2.0;

/// Rates share one axis. Each other metric has its own, because their units differ.
pub(super) fn build_difference_charts(differences: &[DifferenceReport]) -> Vec<Chart> {
    let (rates, numbers): (Vec<_>, Vec<_>) = differences
        .iter()
        .partition(|difference| difference.unit == Unit::Proportion);
    let mut charts = Vec::new();
    if !rates.is_empty() {
        charts.push(build_difference_chart("rate", Unit::Proportion, &rates));
    }
    for difference in numbers {
        let quantity = quote_name(&difference.metric);
        charts.push(build_difference_chart(
            &quantity,
            Unit::Number,
            &[difference],
        ));
    }
    charts
}

fn build_difference_chart(quantity: &str, unit: Unit, differences: &[&DifferenceReport]) -> Chart {
    let mut rows = Vec::new();
    for difference in differences {
        let tone = match difference.change {
            Change::Better => Tone::Good,
            Change::Worse => Tone::Bad,
            Change::Higher | Change::Lower => Tone::Review,
            Change::Unclear => Tone::Neutral,
        };
        let label = get_change_label(difference.change);
        let caption = Caption {
            name: format_title(&difference.metric, difference.subject_text.as_deref()),
            badge: Some(Badge { tone, label }),
            measured: difference.measured.clone(),
        };
        let values = RowValues {
            interval: difference.interval,
            ..RowValues::default()
        };
        rows.push((caption, values));
    }
    let format = NumberFormat {
        unit,
        is_difference: true,
    };
    let lines = ReferenceLines {
        has_zero_line: true,
        ..ReferenceLines::default()
    };
    Chart::new(quantity, format, lines, rows)
}

#[derive(Serialize)]
pub(super) struct BreakdownView {
    title: String,
    has_baseline: bool,
    chart: Chart,
}

pub(super) fn build_breakdown_view(breakdown: &BreakdownReport) -> BreakdownView {
    let rate = if breakdown.shows_failure_rate {
        "failure rate"
    } else {
        "rate"
    };
    let quantity = format!("{rate} of {}", quote_name(&breakdown.metric));
    let rows = breakdown.rows.iter().map(build_breakdown_row).collect();
    BreakdownView {
        title: breakdown.format_title(),
        has_baseline: breakdown.has_baseline(),
        chart: Chart::new(
            &quantity,
            NumberFormat::PROPORTION,
            ReferenceLines::default(),
            rows,
        ),
    }
}

fn build_breakdown_row(row: &BreakdownRowReport) -> (Caption, RowValues) {
    let baseline = row
        .displayed_baseline
        .map_or_default(|rate| format!("{} → ", NumberFormat::PROPORTION.format_value(rate)));
    let caption = Caption {
        name: format_group_name(row.name.as_deref()),
        badge: row.significant_drop.then_some(Badge {
            tone: Tone::Bad,
            label: "significantly worse",
        }),
        measured: format!(
            "{}: {baseline}{}",
            format_count(row.cases, "case"),
            row.measured
        ),
    };
    let values = RowValues {
        interval: row.displayed_interval,
        unadjusted: None,
        baseline: row.displayed_baseline,
    };
    (caption, values)
}

#[derive(Serialize)]
pub(super) struct RiskView<'a> {
    title: String,
    thresholds: Vec<String>,
    measured: &'a str,
    bands: Vec<Bar>,
    findings: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    name: String,
    attempt_count: u64,
    width_percent: f64,
}

impl Bar {
    fn new(name: String, attempt_count: u64, total: u64) -> Self {
        let percent = (100.0 * attempt_count as f64 / total.max(1) as f64).round();
        Self {
            name,
            attempt_count,
            width_percent: match attempt_count {
                0 => 0.0,
                _ => percent.clamp(MIN_BAR_PERCENT, 100.0),
            },
        }
    }
}

pub(super) fn build_risk_view(risk: &RiskReport) -> RiskView<'_> {
    let band_total = risk.bands.iter().flatten().sum();
    let total = (risk.attempts.passed + risk.attempts.failed).max(band_total);
    RiskView {
        title: format_title(&risk.name, risk.subject_text.as_deref()),
        thresholds: risk.thresholds.iter().map(f64::to_string).collect(),
        measured: &risk.measured,
        bands: SEVERITY_BANDS
            .into_iter()
            .zip(risk.bands.into_iter().flatten())
            .map(|(name, count)| Bar::new(name.to_owned(), count, total))
            .collect(),
        findings: risk
            .findings
            .iter()
            .map(|(name, &count)| Bar::new(quote_name(name), count, total))
            .collect(),
    }
}

#[derive(Serialize)]
pub(super) struct JudgeView<'a> {
    tone: Tone,
    summary: &'a str,
    counts: Option<ConfusionMatrix>,
    measures: Vec<MeasureRow>,
}

#[derive(Serialize)]
struct MeasureRow {
    name: &'static str,
    measured: String,
    threshold: String,
    badge: Badge,
}

pub(super) fn build_judge_view(judge: &JudgeReport) -> JudgeView<'_> {
    let mut measures = Vec::new();
    for (name, measured, threshold, status) in judge.check.iter().flat_map(list_measures) {
        measures.push(MeasureRow {
            name,
            measured,
            threshold,
            badge: Badge {
                tone: get_judge_tone(status),
                label: describe_threshold_status(status),
            },
        });
    }
    JudgeView {
        tone: get_judge_tone(judge.status),
        summary: &judge.summary,
        counts: judge.check.as_ref().map(|check| check.counts),
        measures,
    }
}

fn get_judge_tone(status: JudgeStatus) -> Tone {
    match status {
        JudgeStatus::Validated => Tone::Good,
        JudgeStatus::BelowBar => Tone::Bad,
        _ => Tone::Open,
    }
}
