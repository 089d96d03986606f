//! Collects the gate's inputs from GitHub, and decides.

use jiff::Timestamp;

use super::approvals::fetch_approvals;
use super::draws::{DrawRecord, Evidence, classify_evidence, find_blocked_draw, is_only_draw};
use super::evaluation::EvaluatedResults;
use super::fetch::base_policy::{BasePolicy, fetch_base_policy, is_policy_added_by_push};
use super::fetch::baseline::{Baseline, BaselineLookup, PUSH_EVENT, fetch_baseline};
use super::fetch::protected_paths::find_protected_changes;
use super::models::abbreviate_commit;
use super::session::Session;
use crate::decision::{Action, Decision, ExitStatus, ReviewItem};
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::digest::compute_stable_digest;
use crate::job::{self, Job, LoadedInputs};
use crate::report::Report;
use crate::runner::{RunFailure, RunOptions, resolve_results_directory};
use crate::text::quote_name;

/// `evaluated` is `None` if the workflow supplies `job.scores`.
pub(super) fn decide_change(
    session: Session,
    mut job: Job,
    evaluated: Option<&EvaluatedResults>,
) -> Result<(Report, DrawRecord), RunFailure> {
    add_base_policy(session, &mut job).map_err(make_fetch_failure)?;
    let lookup = match (evaluated, &session.settings.baseline_artifact) {
        (Some(evaluated), _) => {
            job.scores = vec![evaluated.directory.clone()];
            evaluated.baseline.clone()
        }
        (None, Some(name)) => Some(fetch_baseline(session, name, PUSH_EVENT)),
        (None, None) => None,
    };
    let baseline = add_baseline(session, lookup, &mut job);
    let (inputs, mut decision) = load_and_decide(&mut job, baseline.as_ref())?;

    let mut record = DrawRecord {
        draw_id: match evaluated {
            Some(evaluated) => evaluated.manifest.draw_id.clone(),
            None => compute_results_digest(&inputs),
        },
        fingerprint: evaluated.map_or_default(|evaluated| evaluated.manifest.fingerprint.clone()),
        is_blocked_on_evidence: false,
    };
    let mut redrawn_at = None;
    match evaluated {
        Some(evaluated) => {
            add_reuse_note(evaluated, &mut job);
            if add_redraw_item(session, &record, &decision, &mut job).map_err(make_fetch_failure)? {
                redrawn_at = Some(evaluated.manifest.created_at);
                decision = job::decide_job(&job, &inputs)?;
            }
        }
        None => add_rerun_note(session, &record, &mut job),
    }
    if decision.needs_approval() && add_approvals(session, redrawn_at, &mut job) {
        decision = job::decide_job(&job, &inputs)?;
    }
    if decision.action == Action::Block
        && decision.exit_status != ExitStatus::Failed
        && decision.needs_approval()
    {
        job.blocking_steps.push(describe_how_to_approve(session));
    }
    record.is_blocked_on_evidence =
        evaluated.is_some() && classify_evidence(&decision) == Evidence::Blocking;

    // The report's commands are for the reader's machine, which has none of the runner's directories.
    if baseline.is_some() {
        job.baseline.clear();
    }
    if evaluated.is_some() {
        job.scores = vec![resolve_results_directory(&job, &RunOptions::default())];
    }
    let mut report = job::build_report(&job, &inputs, &decision);
    for input in &mut report.inputs {
        if let Some(baseline) = &baseline {
            input.path = baseline.shorten_paths(&input.path);
        }
        if let Some(evaluated) = evaluated {
            input.path = input.path.replace(&evaluated.directory, "results");
        }
    }
    Ok((report, record))
}

fn make_fetch_failure(diagnostic: Diagnostic) -> RunFailure {
    RunFailure {
        diagnostics: vec![diagnostic],
        exit_status: ExitStatus::Incomplete,
    }
}

/// Adds the base branch's policy, and the protected paths that the change modifies.
fn add_base_policy(session: Session, job: &mut Job) -> Result<(), Diagnostic> {
    let (Some(base), Some(policy_path)) = (session.base, &job.policy) else {
        return Ok(());
    };
    if !base.is_unmerged {
        return Ok(());
    }
    session.client.reset_deadline();
    if job.base.is_none() {
        let branch = quote_name(&base.branch);
        match fetch_base_policy(session, base, policy_path, job.labels.as_deref())? {
            BasePolicy::Found(base_policy) => job.base = Some(base_policy),
            BasePolicy::Absent(path) => {
                job.is_first_policy = true;
                let path = quote_name(&path);
                job.notes.push(format!(
                    "{branch} has no {path}, so there was no policy to compare with."
                ));
            }
            BasePolicy::OutsideRepository => job.notes.push(format!(
                "The policy is outside the repository, so it was not compared with {branch}."
            )),
        }
    }
    let changed_paths = find_protected_changes(session, base, job.base.as_ref())?;
    if !changed_paths.is_empty() {
        job.review_items
            .push(ReviewItem::ProtectedPaths(changed_paths));
    }
    Ok(())
}

fn add_baseline(
    session: Session,
    lookup: Option<BaselineLookup>,
    job: &mut Job,
) -> Option<Baseline> {
    match lookup? {
        BaselineLookup::Found(baseline) => {
            job.baseline.clone_from(&baseline.paths);
            Some(baseline)
        }
        BaselineLookup::Unavailable(explanation) => {
            job.baseline_unavailable = Some(explanation);
            if session.base.is_some_and(|base| !base.is_unmerged)
                && let Some(policy_path) = &job.policy
            {
                job.is_first_policy = is_policy_added_by_push(session, policy_path);
            }
            None
        }
    }
}

/// An error that disappears without the artifact is the base branch's, and a change must be able to
/// fix it. The baseline then counts as unavailable.
fn load_and_decide(
    job: &mut Job,
    baseline: Option<&Baseline>,
) -> Result<(LoadedInputs, Decision), Vec<Diagnostic>> {
    let result = job::load_inputs(job).and_then(|inputs| {
        let decision = job::decide_job(job, &inputs)?;
        Ok((inputs, decision))
    });
    match (result, baseline) {
        (Err(errors), Some(baseline)) if !errors.is_empty() => {
            job.baseline.clear();
            job.baseline_unavailable = Some(baseline.describe_read_error(&errors[0]));
            load_and_decide(job, None)
        }
        (result, baseline) => {
            job.notes.extend(baseline.map(Baseline::describe_origin));
            result
        }
    }
}

fn compute_results_digest(inputs: &LoadedInputs) -> String {
    let digest = compute_stable_digest(inputs.run.inputs.iter().map(|input| &input.sha256));
    format!("{digest:016x}")
}

fn add_reuse_note(evaluated: &EvaluatedResults, job: &mut Job) {
    if evaluated.invocation_count == 0 {
        job.notes.push(format!(
            "No model was called: the results of {} have the same fingerprint.",
            evaluated.manifest.created_at.strftime("%Y-%m-%d %H:%M UTC")
        ));
    }
}

/// Returns whether the results are a redraw. A scheduled run draws again on purpose, and results that
/// block by themselves gain nothing from being a redraw.
fn add_redraw_item(
    session: Session,
    record: &DrawRecord,
    decision: &Decision,
    job: &mut Job,
) -> Result<bool, Diagnostic> {
    if session.context.is_scheduled() || classify_evidence(decision) == Evidence::Blocking {
        return Ok(false);
    }
    let blocked_commit = find_blocked_draw(session, record).map_err(|error| {
        let message = format!("cannot check whether these results replace blocked ones: {error}");
        Diagnostic::new(GithubCode::DrawHistoryUnreadable, message)
            .with_help(error.get_help("actions: read` and `checks: write"))
    })?;
    let Some(commit) = blocked_commit else {
        return Ok(false);
    };
    job.review_items.push(ReviewItem::RedrawnResults);
    job.notes.push(format!(
        "The results that were blocked are in the check runs of commit {}.",
        quote_name(abbreviate_commit(&commit))
    ));
    Ok(true)
}

fn add_rerun_note(session: Session, record: &DrawRecord, job: &mut Job) {
    let attempt = session.context.run_attempt;
    if attempt > 1 && !is_only_draw(session, record) {
        job.notes.push(format!(
            "This job is a re-run (attempt {attempt}). The confidence level holds for one draw of \
             results, not for the best of several."
        ));
    }
}

/// Returns whether an approver was added.
fn add_approvals(session: Session, not_before: Option<Timestamp>, job: &mut Job) -> bool {
    session.client.reset_deadline();
    match fetch_approvals(session, not_before) {
        Ok(approvals) if approvals.approver_logins.is_empty() => {
            job.notes.extend(approvals.rejection_notes)
        }
        Ok(approvals) => {
            job.approved_by.extend(approvals.approver_logins);
            return true;
        }
        Err(error) => {
            let permission = match session.settings.approval_label {
                Some(_) => "pull-requests: read` and `actions: read",
                None => "pull-requests: read",
            };
            let help = error.get_help(permission);
            job.notes.push(format!(
                "The reviews could not be read, so none counts: {error}; {help}."
            ));
        }
    }
    false
}

fn describe_how_to_approve(session: Session) -> String {
    let mut text =
        "A review counts if it is by someone with write access other than the author.".to_owned();
    if let Some(label) = &session.settings.approval_label {
        text += &format!(
            " A maintainer who works alone adds the label {}.",
            quote_name(label)
        );
    }
    text + " If that does not start the job again, re-run the failed job."
}
