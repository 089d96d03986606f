//! `oloproof github`, which the action runs.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use clap::{ArgAction, ValueEnum};
use globset::{GlobBuilder, GlobMatcher};

use super::gate::GateArgs;
use super::output::print_status;
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic};
use crate::github::{
    Settings, StateDirectory, Step, Targets, TimeoutConfig, Token, evaluate_candidate,
};
use crate::job::Job;
use crate::report::Report;
use crate::text::{quote_name, truncate_text};

const MAX_CHECK_NAME_CHARS: usize = 100;
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

// `scores` is optional here, so that an empty input also ends in a check run that explains itself.
#[derive(clap::Args, Debug)]
#[command(mut_arg("scores", |scores| scores.required(false).help("The run's files, globs or result directory")))]
#[command(mut_arg("details", |details| details.help(
    "Show descriptions, prompts, answers and graders' reasons [default: in a private repository]"
)))]
#[command(
    after_help = "The token is read from GITHUB_TOKEN, and the event from the runner's other variables."
)]
pub(super) struct Args {
    #[command(flatten)]
    gate: GateArgs,
    /// Take the baseline from the base branch's artifact of this name
    #[arg(long, value_name = "NAME")]
    baseline_artifact: Option<String>,
    /// The workflow that uploads that artifact [default: the current one]
    #[arg(long, value_name = "FILE")]
    baseline_workflow: Option<String>,
    /// Count this label on the pull request as an approval
    #[arg(long, value_name = "NAME")]
    approval_label: Option<String>,
    /// A branch whose commits are already reviewed, like the default branch's; repeatable
    #[arg(long, value_name = "GLOB", value_parser = parse_branch_glob)]
    release_branch: Vec<GlobMatcher>,
    /// The directory that other paths are relative to
    #[arg(long, value_name = "DIR", default_value = ".")]
    working_directory: PathBuf,
    /// The check run's name; each name has its own comment
    #[arg(long, value_name = "NAME", default_value = "Oloproof gate")]
    check_name: String,
    /// Keep the report in a comment on the pull request
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    comment: bool,
    /// Set a commit status too
    #[arg(long, value_name = "BOOL", default_value_t = false, action = ArgAction::Set)]
    commit_status: bool,
    /// Read from GitHub, but only print what would be written
    #[arg(long)]
    dry_run: bool,
    /// The timeout of one request to GitHub
    #[arg(long, value_name = "SECONDS", env = "OLOPROOF_TIMEOUT", default_value = "10", value_parser = parse_seconds)]
    timeout: Duration,
    /// The delay before a request is retried
    #[arg(long, value_name = "SECONDS", env = "OLOPROOF_RETRY_WAIT", default_value = "1", value_parser = parse_seconds)]
    retry_wait: Duration,

    /// Run one step of the action [default: decide and publish]
    #[arg(long, hide = true, requires = "state_directory")]
    phase: Option<Phase>,
    /// The directory that the action's steps share
    #[arg(long, hide = true, requires = "phase")]
    state_directory: Option<PathBuf>,
    /// The URL of the uploaded HTML report
    #[arg(long, hide = true, requires = "phase")]
    report_url: Option<String>,
    /// Decide nothing, and report that an earlier process crashed with this message
    #[arg(long, hide = true)]
    crash_message: Option<String>,
    /// Decide nothing, and report that an earlier process rejected its arguments with this message
    #[arg(long, hide = true)]
    usage_error: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Phase {
    Prepare,
    Evaluate,
    Decide,
    Publish,
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) if (0.0..=MAX_TIMEOUT_SECONDS).contains(&seconds) => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(format!(
            "expected a number of seconds from 0 to {MAX_TIMEOUT_SECONDS}"
        )),
    }
}

/// As in a workflow's branch filter, `*` does not match `/`.
fn parse_branch_glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern)
        .literal_separator(true)
        .build()?
        .compile_matcher())
}

/// Returns the exit code.
pub(super) fn run_command(args: &Args) -> u8 {
    let state = args.state_directory.clone().map(StateDirectory);
    let result = match (args.phase, &state) {
        (Some(Phase::Prepare), Some(state)) => args.prepare_evaluation(state),
        (Some(Phase::Evaluate), Some(state)) => args.run_evaluation(state),
        (Some(Phase::Publish), Some(state)) => args.create_step().publish_stored_report(
            state,
            args.report_url.as_deref(),
            &mut io::stdout(),
        ),
        _ => return args.decide_job(state.as_ref()),
    };
    match result {
        Ok(()) => ExitStatus::Allowed as u8,
        Err(error) => {
            print_status(&format!(
                "Cannot use the action's state directory: {error}."
            ));
            ExitStatus::Incomplete as u8
        }
    }
}

impl Args {
    /// Invalid arguments are left for the decision to report, here and in the evaluation.
    fn prepare_evaluation(&self, state: &StateDirectory) -> io::Result<()> {
        let step = self.create_step();
        match self.build_job() {
            Ok(job) => step.prepare_evaluation(&job, state),
            Err(_) => Ok(()),
        }
    }

    fn run_evaluation(&self, state: &StateDirectory) -> io::Result<()> {
        env::set_current_dir(&self.working_directory)?;
        match self.build_job() {
            Ok(job) => evaluate_candidate(job, state, &mut io::stdout()),
            Err(_) => Ok(()),
        }
    }

    fn decide_job(&self, state: Option<&StateDirectory>) -> u8 {
        let mut step = self.create_step();
        self.gate.options.invalidate_reports(&self.gate.scores);
        let report = match (self.report_earlier_failure(), self.build_job()) {
            (Some(report), _) => report,
            (None, Ok(job)) => step.decide_job(job, state),
            (None, Err(error)) => Report::from_errors(vec![error], ExitStatus::BadInput),
        };
        let report = self.gate.write_outputs(report);
        let report_text = self.gate.options.format.render_report(&report);
        step.emit_report(&report, &report_text, state, &mut io::stdout());
        report.exit_code
    }

    fn create_step(&self) -> Step {
        let token = env::var_os("GITHUB_TOKEN").unwrap_or_default();
        let settings = Settings {
            targets: Targets {
                check_name: truncate_text(&self.check_name, MAX_CHECK_NAME_CHARS),
                posts_comment: self.comment,
                sets_commit_status: self.commit_status,
            },
            token: Token::new(&token.to_string_lossy()),
            timeouts: TimeoutConfig {
                request_timeout: self.timeout,
                retry_delay: self.retry_wait,
            },
            baseline_artifact: self.baseline_artifact.clone(),
            baseline_workflow: self.baseline_workflow.clone(),
            approval_label: self.approval_label.clone(),
            release_branches: self.release_branch.clone(),
            is_dry_run: self.dry_run,
        };
        let step = Step::new(settings, &self.working_directory);
        self.gate
            .options
            .details
            .apply_setting(step.is_private_repository());
        step
    }

    fn build_job(&self) -> Result<Job, Diagnostic> {
        let mut gate = self.gate.clone();
        gate.options
            .approved_by
            .retain(|name| !is_falsy_expression(name));
        let job = gate.build_job()?;
        if self.baseline_artifact.is_some() {
            if !job.baseline.is_empty() {
                return Err(Diagnostic::new(
                    CommandCode::Usage,
                    "both `baseline` and `baseline-artifact` are set",
                )
                .with_help("keep one of them"));
            }
            if job.scores.iter().any(|path| path == "-") {
                let message =
                    "standard input cannot be read again if the baseline artifact is invalid";
                return Err(Diagnostic::new(CommandCode::Usage, message)
                    .with_help("save it to a file, and name that"));
            }
        }
        Ok(job)
    }

    /// The action starts a second process for this report when the first left no decision.
    fn report_earlier_failure(&self) -> Option<Report> {
        if let Some(message) = &self.usage_error {
            let message = format!("an input was rejected: {}", quote_lines(message));
            let error = Diagnostic::new(CommandCode::Usage, message)
                .with_help("correct it under `with` in the workflow");
            return Some(Report::from_errors(vec![error], ExitStatus::BadInput));
        }
        let message = format!(
            "oloproof stopped before it had decided: {}",
            quote_lines(self.crash_message.as_ref()?)
        );
        let error = Diagnostic::new(CommandCode::Crashed, message)
            .with_help("re-run the job; if it was killed, give it a runner with more memory");
        Some(Report::from_errors(vec![error], ExitStatus::Incomplete))
    }
}

/// `${{ condition && 'name' }}` evaluates to the condition's own value when that is falsy.
fn is_falsy_expression(name: &str) -> bool {
    ["", "false", "null", "0"]
        .iter()
        .any(|falsy| name.trim().eq_ignore_ascii_case(falsy))
}

fn quote_lines(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let quoted_lines: Vec<String> = lines
        .map(|line| quote_name(line.trim_prefix("error: ")))
        .collect();
    quoted_lines.join(" ")
}
