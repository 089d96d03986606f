//! `scores judge`: validates judges without a run.

use serde::Serialize;

use super::common::{Outcome, TextOrJson};
use super::output::{DetailsArgs, is_interactive, print_styled, print_verbatim};
use crate::decision::ExitStatus;
use crate::diagnostic::{Diagnostic, LabelsCode};
use crate::explain::NumberFormat;
use crate::explain::judge::{
    describe_dependent_labels, describe_judge, describe_needed_labels, describe_threshold_status,
    describe_validation, list_measures,
};
use crate::judge::{ConfusionMatrix, JudgeStatus, JudgeValidationResult};
use crate::labels::{JudgeGroup, count_labels};
use crate::policy::Policy;
use crate::text::{format_integer, matches_name, quote_name, redact_name, suggest_result_name};
use crate::{job, render};

#[derive(clap::Args, Debug)]
#[command(group = clap::ArgGroup::new("evidence").required(true))]
pub(super) struct Args {
    /// A labels file
    #[arg(long, value_name = "FILE", group = "evidence")]
    labels: Option<String>,
    /// The four counts, like tp=28,fn=2,fp=1,tn=49; fn is people yes, judge no
    #[arg(long, value_name = "COUNTS", group = "evidence", value_parser = parse_counts)]
    counts: Option<ConfusionMatrix>,
    /// Check only this criterion
    #[arg(long, value_name = "METRIC", conflicts_with = "counts")]
    criterion: Option<String>,
    /// Check only this judge
    #[arg(long, value_name = "NAME", conflicts_with = "counts")]
    judge: Option<String>,
    /// Take the thresholds, the confidence level and the inference from this policy
    #[arg(long, value_name = "FILE")]
    policy: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    details: DetailsArgs,
}

fn parse_counts(text: &str) -> Result<ConfusionMatrix, String> {
    let counts = ["tp", "fn", "fp", "tn"].map(|name| find_count(text, name));
    match counts {
        [Some(tp), Some(r#fn), Some(fp), Some(tn)] if text.split(',').count() == counts.len() => {
            Ok(ConfusionMatrix { tp, r#fn, fp, tn })
        }
        _ => Err("give four integers, each once, like tp=28,fn=2,fp=1,tn=49".to_owned()),
    }
}

fn find_count(text: &str, name: &str) -> Option<u64> {
    let mut pairs = text.split(',').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    value.trim().parse::<u32>().ok().map(u64::from)
}

/// One judge on one criterion. The names are redacted unless details are enabled.
#[derive(Serialize)]
struct JudgeResult {
    metric: Option<String>,
    judge: Option<String>,
    judge_version: Option<String>,
    /// Labels that do not count because another on the same case does.
    dependent_labels: u64,
    #[serde(flatten)]
    validation: JudgeValidationResult,
}

impl JudgeResult {
    fn new(
        group: JudgeGroup<'_>,
        counts: ConfusionMatrix,
        dependent_labels: u64,
        policy: &Policy,
    ) -> Self {
        let [metric, judge, judge_version] = [group.criterion, group.judge, group.judge_version]
            .map(|name| (!name.is_empty()).then(|| redact_name(name).into_owned()));
        let validation = counts.validate_judge(policy.judge_thresholds, policy.get_alpha());
        Self {
            metric,
            judge,
            judge_version,
            dependent_labels,
            validation,
        }
    }

    /// The status, and the next step if there is one.
    fn list_sentences(&self) -> Vec<String> {
        let judge = describe_judge(
            self.judge.as_deref(),
            self.judge_version.as_deref(),
            self.metric.as_deref(),
        );
        let mut sentences = vec![format!(
            "{judge}: {}.",
            describe_validation(&self.validation, None)
        )];
        sentences.extend(describe_dependent_labels(self.dependent_labels));
        if self.validation.status == JudgeStatus::BelowBar {
            sentences.push("Improve the judge, give it a new name or version, and run `oloproof labels rejudge` or label a new sample.".to_owned());
        } else if let Some(more_labels) = self.validation.more_labels {
            sentences.push(describe_needed_labels(more_labels, None));
        }
        sentences
    }

    fn render_text(&self, confidence_level: &str) -> String {
        let ConfusionMatrix { tp, r#fn, fp, tn } = self.validation.counts;
        let count_rows = [
            vec![
                "people yes".to_owned(),
                format_integer(tp),
                format_integer(r#fn),
            ],
            vec![
                "people no".to_owned(),
                format_integer(fp),
                format_integer(tn),
            ],
        ];
        let measure_rows =
            list_measures(&self.validation).map(|(name, measured, threshold, status)| {
                vec![
                    name.to_owned(),
                    measured,
                    threshold,
                    describe_threshold_status(status).to_owned(),
                ]
            });
        let measured_heading = format!("Measured, {confidence_level} interval");
        let sentences: Vec<String> = self
            .list_sentences()
            .iter()
            .map(|sentence| render::render_sentence(sentence))
            .collect();
        format!(
            "{}\n\n{}\n{}",
            sentences.join("\n"),
            render::render_columns(
                &["", "judge yes", "judge no"].map(str::to_owned),
                &count_rows
            ),
            render::render_columns(
                &["Measure", &measured_heading, "Bar", ""].map(str::to_owned),
                &measure_rows
            ),
        )
    }
}

/// Keeps the `groups` whose name is `selected`, if that is given. It is an error if none is.
fn retain_groups<'a>(
    groups: &mut Vec<JudgeGroup<'a>>,
    selected: Option<&str>,
    get_name: fn(&JudgeGroup<'a>) -> &'a str,
) -> Result<(), Diagnostic> {
    let Some(selected) = selected else {
        return Ok(());
    };
    if !groups
        .iter()
        .any(|group| matches_name(get_name(group), selected))
    {
        let names = groups.iter().map(get_name).filter(|name| !name.is_empty());
        let message = format!("there are no labels for {}", quote_name(selected));
        return Err(Diagnostic::new(LabelsCode::NoLabels, message)
            .with_help(suggest_result_name(selected, names, "it has")));
    }
    groups.retain(|group| matches_name(get_name(group), selected));
    Ok(())
}

impl Args {
    fn validate_file(&self, path: &str, policy: &Policy) -> Result<Vec<JudgeResult>, Diagnostic> {
        let labels = job::read_labels(path)?.0;
        let answers_by_group = labels.group_by_judge();
        let mut groups: Vec<JudgeGroup<'_>> = answers_by_group.keys().copied().collect();
        retain_groups(&mut groups, self.criterion.as_deref(), |group| {
            group.criterion
        })
        .and_then(|()| retain_groups(&mut groups, self.judge.as_deref(), |group| group.judge))
        .map_err(|error| error.in_file(path))?;
        let mut results = Vec::new();
        for group in groups {
            let answers = &answers_by_group[&group];
            let counts = count_labels(answers.iter().copied(), policy.inference, |case_id| case_id);
            results.push(JudgeResult::new(
                group,
                counts,
                answers.len() as u64 - counts.count_labels(),
                policy,
            ));
        }
        Ok(results)
    }

    pub(super) fn run_command(&self) -> Outcome {
        self.details.apply_setting(is_interactive());
        let policy = match &self.policy {
            Some(path) => job::load_valid_policy(path)?,
            None => Policy::default(),
        };
        let mut results = match &self.labels {
            Some(path) => self.validate_file(path, &policy)?,
            None => Vec::new(),
        };
        if results.is_empty() {
            results.push(JudgeResult::new(
                JudgeGroup::default(),
                self.counts.unwrap_or_default(),
                0,
                &policy,
            ));
        }
        let exit_status = match results.iter().map(|result| result.validation.status).max() {
            Some(JudgeStatus::Validated) => ExitStatus::Allowed,
            Some(JudgeStatus::BelowBar) => ExitStatus::Failed,
            _ => ExitStatus::InsufficientEvidence,
        };
        match self.format {
            TextOrJson::Text => {
                let confidence_level =
                    NumberFormat::PROPORTION.format_limit(policy.confidence_level);
                let sections: Vec<String> = results
                    .iter()
                    .map(|result| result.render_text(&confidence_level))
                    .collect();
                print_styled(&sections.join("\n"))?;
            }
            TextOrJson::Json => print_verbatim(&render::render_json(&serde_json::json!({
                "schema": 1,
                "exit_code": exit_status as u8,
                "confidence_level": policy.confidence_level,
                "judges": results,
            })))?,
        }
        Ok(exit_status)
    }
}
