//! The step before the evaluation: downloads the baseline, and derives the cache key.

use std::{fs, io};

use super::outcome::EvaluationOutcome;
use super::plan::EvaluationPlan;
use crate::diagnostic::{CommandCode, Diagnostic, GithubCode};
use crate::github::event::{Context, Subject};
use crate::github::fetch::baseline::{BASELINE_EVENTS, fetch_baseline};
use crate::github::session::Session;
use crate::github::state::StateDirectory;
use crate::github::workflow_commands::{generate_nonce, get_temp_directory, set_outputs};
use crate::job::{self, Job};
use crate::policy::DEFAULT_POLICY_PATH;
use crate::runner::{RunOptions, compute_fingerprint};
use crate::text::{are_details_enabled, quote_name};

/// These events have the repository's secrets and a write token even when a fork triggers them.
const PRIVILEGED_EVENTS: [&str; 3] = ["pull_request_target", "workflow_run", "issue_comment"];
/// `actions/cache` finds an entry only under the path that it was saved from, so the name is constant.
const RESULTS_DIRECTORY_NAME: &str = "oloproof-results";

/// Checks that a job without `scores` may run its policy's `evaluation`.
pub(in crate::github) fn check_can_evaluate(
    context: &Context,
    job: &Job,
) -> Result<(), Vec<Diagnostic>> {
    let policy = job::load_valid_policy(job.policy.as_deref().unwrap_or(DEFAULT_POLICY_PATH))?;
    if policy.evaluation.is_none() {
        return Err(Diagnostic::new(CommandCode::Usage, "`scores` is empty, and the policy has no `evaluation`")
            .with_help("set `scores` to the files that the evaluation wrote, or add `evaluation` to the policy")
            .into());
    }
    if PRIVILEGED_EVENTS.contains(&context.event_name.as_str()) {
        let message = format!(
            "the action does not evaluate under {}, where a fork's code could read the repository's secrets",
            quote_name(&context.event_name)
        );
        return Err(Diagnostic::new(GithubCode::EvaluationNotPermitted, message)
            .with_help(
                "trigger the workflow on `pull_request`, or set `scores` to existing results",
            )
            .into());
    }
    Ok(())
}

/// Sets no output if the job cannot evaluate. The decision then reports the cause.
pub(in crate::github) fn prepare_evaluation(
    session: Session,
    job: &Job,
    state: &StateDirectory,
) -> io::Result<()> {
    if check_can_evaluate(session.context, job).is_err() {
        return Ok(());
    }
    let fingerprint = match compute_fingerprint(job, &RunOptions::default()) {
        Ok(fingerprint) => fingerprint,
        Err(diagnostics) => {
            let mut outcome = EvaluationOutcome::default();
            outcome.set_failure(diagnostics.into());
            return state.write_state(&outcome);
        }
    };
    let slug = session.settings.targets.get_slug();
    let mut plan = EvaluationPlan {
        results_directory: get_temp_directory().join(RESULTS_DIRECTORY_NAME),
        baseline: None,
        upload_name: None,
        is_scheduled: session.context.is_scheduled(),
        has_details: are_details_enabled(),
    };
    // An earlier gate in this job may have left its results there.
    if plan.results_directory.exists() {
        fs::remove_dir_all(&plan.results_directory)?;
    }
    if job.baseline.is_empty() {
        let artifact_name = match &session.settings.baseline_artifact {
            Some(name) => name.clone(),
            None => format!("baseline-{slug}"),
        };
        plan.baseline = Some(fetch_baseline(session, &artifact_name, BASELINE_EVENTS));
        plan.upload_name = is_baseline_run(session).then_some(artifact_name);
    }
    state.write_state(&plan)?;

    // A cache entry is immutable and resuming can add rounds, so each job saves under a new key and
    // restores the newest entry with the prefix.
    let mut key_prefix = format!("oloproof-results-{slug}-{fingerprint}-");
    if plan.is_scheduled
        && let Some(run_id) = session.context.run_id
    {
        key_prefix += &format!("{run_id}-");
    }
    set_outputs(&[
        (
            "results-directory",
            plan.results_directory.display().to_string(),
        ),
        ("cache-key", format!("{key_prefix}{}", generate_nonce())),
        ("cache-key-prefix", key_prefix),
    ])
}

fn is_baseline_run(session: Session) -> bool {
    BASELINE_EVENTS.contains(&session.context.event_name.as_str())
        && matches!(
            session.context.subject,
            Subject::Commit {
                branch: Some(_),
                ..
            }
        )
        && session.base.is_some_and(|base| !base.is_unmerged)
}
