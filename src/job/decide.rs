//! Decides and explains loaded inputs. Nothing here reads a file, so it can be repeated.

use super::approvers::parse_approvers;
use super::load::LoadedInputs;
use super::request::Job;
use crate::decision::Decision;
use crate::diagnostic::Diagnostic;
use crate::explain::{Invocation, explain_decision};
use crate::gate::{Approvals, Request, decide_policy};
use crate::policy::DEFAULT_POLICY_PATH;
use crate::report::Report;
use crate::text::{format_options, quote_shell_word};

/// The maximum number of paths that a suggested command repeats.
const MAX_REPEATED_PATHS: usize = 8;

pub fn decide_job(job: &Job, inputs: &LoadedInputs) -> Result<Decision, Vec<Diagnostic>> {
    let approved_by = parse_approvers(&job.approved_by)?;
    let result = decide_policy(&Request {
        policy: &inputs.policy,
        labels: &inputs.labels,
        run: &inputs.run,
        baseline: inputs.baseline.as_ref(),
        is_baseline_unavailable: job.baseline_unavailable.is_some(),
        system: job.system.as_deref(),
        baseline_system: job.baseline_system.as_deref(),
        base_policy: inputs.base_policy.as_ref(),
        is_first_policy: job.is_first_policy,
        date: inputs.date,
        review_items: &job.review_items,
        approvals: Approvals {
            approved_by: &approved_by,
        },
    });
    match result {
        Ok(decision) if inputs.errors.is_empty() => {
            log::debug!(
                "decided {} rules: {}",
                decision.rules.len(),
                decision.action.as_str()
            );
            Ok(decision)
        }
        _ => {
            let mut errors = inputs.errors.clone();
            errors.extend(result.err().unwrap_or_default());
            errors.sort();
            Err(errors)
        }
    }
}

pub fn build_report(job: &Job, inputs: &LoadedInputs, decision: &Decision) -> Report {
    let policy = job
        .policy
        .clone()
        .filter(|path| path != DEFAULT_POLICY_PATH);
    let format = job.from.map(|format| format.to_string());
    let repeats = if job.allows_repeats { " --repeats" } else { "" };
    let mut show_arguments = format_paths(&job.scores, " ", "RESULTS");
    if !job.baseline.is_empty() {
        show_arguments += &format!(
            " --baseline {}",
            format_paths(&job.baseline, " --baseline ", "BASELINE")
        );
    }
    let invocation = Invocation {
        run: &inputs.run,
        baseline: inputs.baseline.as_ref(),
        policy_digest: inputs.policy_digest.clone(),
        labels_digest: inputs.labels_digest.clone(),
        scores: format_paths(&job.scores, " ", "SCORES")
            + &format_options([
                ("--policy", &policy),
                ("--from", &format),
                ("--judge", &job.judge),
            ])
            + repeats,
        labels: job.labels.clone(),
        show_arguments: show_arguments + &format_options([("--from", &format)]) + repeats,
        baseline_unavailable: job.baseline_unavailable.clone(),
        notes: job.notes.clone(),
        blocking_steps: job.blocking_steps.clone(),
    };
    explain_decision(decision, &invocation)
}

/// `paths` as shell words joined by `separator`, or `placeholder` if a command cannot repeat them.
fn format_paths(paths: &[String], separator: &str, placeholder: &str) -> String {
    if paths.len() > MAX_REPEATED_PATHS || paths.iter().any(|path| path == "-") {
        return placeholder.to_owned();
    }
    paths
        .iter()
        .map(|path| quote_shell_word(path))
        .collect::<Vec<_>>()
        .join(separator)
}
