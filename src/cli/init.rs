//! `init`: a project's first files.

use std::path::{Path, PathBuf};

use super::common::Outcome;
use super::gate::ReadArgs;
use super::output::print_styled;
use super::plan::parse_proportion;
use crate::atomic_write::{Overwrite, check_destination, write_file};
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic};
use crate::explain::input_notices::describe_partial_cause;
use crate::init::{
    DEFAULT_MARGIN, Example, Proposal, ProposalOptions, WorkflowOptions, Workflows, propose_policy,
    render_workflows,
};
use crate::policy::DEFAULT_POLICY_PATH;
use crate::render::{render_columns, render_sentence};
use crate::run::{Grader, Run};
use crate::runner::format_cost;
use crate::text::{
    format_integer, format_name_list, format_options, format_result_names, quote_command,
    quote_name, quote_result_name, quote_shell_word, redact_name,
};
use crate::{input, results};

const MAX_LISTED_NAMES: usize = 30;
/// Relative to the project, beside the default result directory.
const BASELINE_DIRECTORY: &str = ".oloproof/baseline";

#[derive(clap::Args, Debug)]
pub(super) struct Args {
    /// The project's directory
    #[arg(default_value = ".", value_name = "DIR")]
    directory: PathBuf,
    /// Write a working example [default without --scores: second-opinion]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["scores", "from", "judge", "scale"])]
    example: Option<Example>,
    /// Write a policy and GitHub workflows that fit this export, or quoted glob of shards
    #[arg(long, value_name = "FILE")]
    scores: Option<String>,
    /// The shell command that evaluates [default: one for the tool that wrote the export]
    #[arg(long, value_name = "COMMAND", requires = "scores", value_parser = parse_command)]
    command: Option<String>,
    /// The shell command that evaluates only the cases in $OLOPROOF_CASES
    #[arg(long, value_name = "COMMAND", requires = "scores", value_parser = parse_command)]
    retry_command: Option<String>,
    /// The drop in the pass rate that must not pass [default: 5%]
    #[arg(long, value_name = "RATE", requires = "scores", value_parser = parse_proportion)]
    margin: Option<f64>,
    #[command(flatten)]
    read: ReadArgs,
}

fn parse_command(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("expected a shell command"),
        command => Ok(command.to_owned()),
    }
}

impl Args {
    pub(super) fn run_command(&self) -> Outcome {
        let text = match &self.scores {
            Some(scores) => self.write_proposal(scores)?,
            None => self.write_example()?,
        };
        print_styled(&text)?;
        Ok(ExitStatus::Allowed)
    }

    fn is_current_directory(&self) -> bool {
        self.directory == Path::new(".")
    }

    fn resolve_path(&self, path: &str) -> PathBuf {
        if self.is_current_directory() {
            path.into()
        } else {
            self.directory.join(path)
        }
    }

    fn write_example(&self) -> Result<String, Vec<Diagnostic>> {
        let example = self.example.unwrap_or_default();
        let files: Vec<_> = example
            .get_files()
            .iter()
            .map(|&(name, content)| (self.resolve_path(name), content))
            .collect();
        let written = write_new_files(&files)?;
        let mut command = example.get_command().to_owned();
        if !self.is_current_directory() {
            let directory = quote_shell_word(&self.directory.to_string_lossy());
            command = format!("cd {directory} && {command}");
        }
        Ok(render_lines(&[
            format!("{written} Its results and labels are synthetic."),
            format!("Next: {}", quote_command(&command)),
        ]))
    }

    fn write_proposal(&self, scores: &str) -> Result<String, Vec<Diagnostic>> {
        if scores == "-" {
            return Err(
                Diagnostic::new(CommandCode::Usage, "`init` cannot read standard input")
                    .with_help("name the export's file")
                    .into(),
            );
        }
        let options = self.read.build_options()?;
        let run = results::read_run(&[scores.to_owned()], &options)?;
        let proposal = propose_policy(
            &run,
            &ProposalOptions {
                command: self.command.as_deref(),
                retry_command: self.retry_command.as_deref(),
                margin: self.margin.unwrap_or(DEFAULT_MARGIN),
                scale: options.scale,
            },
        )?;
        let workflows = render_workflows(&WorkflowOptions {
            directory: &self.directory,
            from: options.format,
            judge: options.judge.as_deref(),
            command: &proposal.command,
            providers: &list_model_names(&run),
        });
        let policy_path = self.resolve_path(DEFAULT_POLICY_PATH);
        let mut files = vec![(policy_path, proposal.policy_text.as_bytes())];
        for (path, content) in &workflows.files {
            files.push((
                path.strip_prefix(".").unwrap_or(path).to_owned(),
                content.as_bytes(),
            ));
        }
        let written = write_new_files(&files)?;

        let mut lines = list_remarks(&proposal, &run);
        lines.extend([String::new(), "Next:".to_owned()]);
        for (number, step) in (1..).zip(self.list_next_steps(&proposal, &workflows, &options)) {
            lines.push(format!("  {number}. {step}"));
        }
        Ok([
            render_lines(&[written]),
            render_rules(&proposal),
            render_lines(&lines),
        ]
        .join("\n"))
    }

    fn list_next_steps(
        &self,
        proposal: &Proposal,
        workflows: &Workflows,
        options: &input::Options,
    ) -> Vec<String> {
        let format_path = |path| self.resolve_path(path).to_string_lossy().into_owned();
        let policy_path = (!self.is_current_directory()).then(|| format_path(DEFAULT_POLICY_PATH));
        let arguments = format_options([
            ("--policy", &policy_path),
            ("--from", &options.format.map(|format| format.to_string())),
            ("--judge", &options.judge),
        ]);
        let baseline = quote_shell_word(&format_path(BASELINE_DIRECTORY));

        let mut steps = Vec::new();
        if !proposal.unknown_polarity_names.is_empty() {
            steps.push(format!(
                "Nothing says which direction is better on {}. Uncomment the rule that is right \
                 for each.",
                format_result_names(&proposal.unknown_polarity_names, MAX_LISTED_NAMES)
            ));
        }
        if !proposal.inferred_polarity_names.is_empty() {
            steps.push(format!(
                "Check which direction is better on {}.",
                format_result_names(&proposal.inferred_polarity_names, MAX_LISTED_NAMES)
            ));
        }
        steps.push(match proposal.placeholder_script {
            Some(script) => format!(
                "Write {}, which `evaluation.command` calls, or replace that command.",
                quote_name(script)
            ),
            None => "Check that `evaluation.command` runs the suite as you do.".to_owned(),
        });
        let make_baseline = format!("oloproof run --all-rounds --results {baseline}{arguments}");
        steps.push(format!(
            "Make a baseline: {}",
            quote_command(&make_baseline)
        ));
        if let Some(criterion) = proposal.judged_names.first() {
            let export = format!(
                "oloproof labels export {baseline}{arguments} --criterion {} --out sheet.csv",
                quote_shell_word(&redact_name(criterion))
            );
            steps.push(format!(
                "Unless code computed {}, validate the judge: {}",
                format_result_names(&proposal.judged_names, MAX_LISTED_NAMES),
                quote_command(&export)
            ));
        }
        let compare = format!("oloproof run --baseline {baseline}{arguments}");
        steps.push(format!(
            "Change the system, and gate it: {}",
            quote_command(&compare)
        ));
        let secrets = if workflows.secrets.is_empty() {
            "Give the workflow your model's credentials".to_owned()
        } else {
            let names = format_name_list(&workflows.secrets, MAX_LISTED_NAMES);
            format!("Add {names} to the repository's secrets")
        };
        steps.push(format!(
            "{secrets}, commit, and make {} a required check.",
            quote_name(&workflows.job_name)
        ));
        steps
    }
}

/// Writes every file, or none if one of them exists.
fn write_new_files(files: &[(PathBuf, &[u8])]) -> Result<String, Vec<Diagnostic>> {
    let errors: Vec<Diagnostic> = files
        .iter()
        .filter_map(|(path, _)| check_destination(path, Overwrite::Never).err())
        .map(|error| error.with_help("`init` never overwrites: move it, or name another directory"))
        .collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    for (path, content) in files {
        write_file(path, Overwrite::Never, |writer| writer.write_all(content))?;
    }
    let paths = files.iter().map(|(path, _)| path.to_string_lossy());
    Ok(format!(
        "Wrote {}.",
        format_name_list(paths, MAX_LISTED_NAMES)
    ))
}

/// The names of the run's systems and judges.
fn list_model_names(run: &Run) -> Vec<&str> {
    let mut names = Vec::new();
    for system in run.suites.iter().flat_map(|suite| &suite.systems) {
        names.extend(system.name.as_deref());
        for column in system.metrics.values() {
            if let Some(Grader::Model(judges)) = &column.metadata.grader {
                names.extend(judges.iter().map(|judge| judge.name.as_str()));
            }
        }
    }
    names
}

fn render_rules(proposal: &Proposal) -> String {
    let header = ["Rule", "Metric", "Limit", "Observed"].map(str::to_owned);
    let mut rows = Vec::new();
    for rule in &proposal.rules {
        let metric = redact_name(&rule.metric);
        rows.push(vec![
            rule.id.replace(&rule.metric, &metric),
            metric.into_owned(),
            rule.keys.clone(),
            rule.observed.clone().unwrap_or_else(|| "-".to_owned()),
        ]);
    }
    render_columns(&header, &rows)
}

fn list_remarks(proposal: &Proposal, run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for rule in proposal.rules.iter().filter(|rule| rule.is_exceeded) {
        lines.push(format!(
            "This run is beyond the safety ceiling on {}, so expect a block until the failures are \
             fixed.",
            quote_result_name(&rule.metric)
        ));
    }
    for cause in run.suites.iter().flat_map(|suite| &suite.partial_causes) {
        let cause = describe_partial_cause(cause);
        lines.push(format!(
            "This run is partial, so check `min_cases`. {cause}"
        ));
    }
    let format_usage = |round_count: u32| {
        let attempt_count = proposal.attempts_per_round * u64::from(round_count);
        let mut text = format!("{} attempts", format_integer(attempt_count));
        if proposal.cost_per_round > 0.0 {
            let cost = proposal.cost_per_round * f64::from(round_count);
            text += &format!(" ({})", format_cost(cost));
        }
        text
    };
    lines.push(format!(
        "A baseline takes {} rounds: {}. A pull request stops once it is decided, which is after {} at \
         the earliest.",
        proposal.max_rounds,
        format_usage(proposal.max_rounds),
        format_usage(proposal.min_rounds),
    ));
    if !proposal.has_retry_command {
        lines.push(
            "Without `retry_command`, no rule looks for single broken cases, and errors are not \
             retried."
                .to_owned(),
        );
    }
    if !proposal.unused_names.is_empty() {
        let names = format_result_names(&proposal.unused_names, MAX_LISTED_NAMES);
        lines.push(format!("No rule reads {names}."));
    }
    lines
}

fn render_lines(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| render_sentence(line) + "\n")
        .collect()
}
