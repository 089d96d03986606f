//! One process of the action, from its environment to its outputs.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::client::ApiClient;
use super::decide::decide_change;
use super::draws::DrawRecord;
use super::evaluation::{check_can_evaluate, load_evaluated_results, prepare_evaluation};
use super::event::{Base, Checkout, Context, complete_context, read_context};
use super::publish::{self, Publication, PublishResult};
use super::session::Session;
use super::settings::Settings;
use super::state::StateDirectory;
use super::workflow_commands::{
    append_summary, disable_workflow_commands, format_command, get_variable, print_log, set_outputs,
};
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic, GithubCode};
use crate::job::{self, Job};
use crate::report::Report;
use crate::runner::RunFailure;
use crate::text::quote_name;

pub struct Step {
    settings: Settings,
    checkout: Checkout,
    /// `None` outside Actions, and if the event cannot be read.
    repository: Option<Repository>,
    /// An error that prevents any decision.
    setup_error: Option<(Diagnostic, ExitStatus)>,
    /// Set by [`Step::decide_job`].
    draw_record: Option<DrawRecord>,
}

struct Repository {
    client: ApiClient,
    context: Context,
    base: Option<Base>,
}

impl Step {
    /// Reads the event, and changes the process's directory to `working_directory`.
    pub fn new(settings: Settings, working_directory: &Path) -> Self {
        let current_directory = get_logical_directory();
        let workspace = get_variable("GITHUB_WORKSPACE")
            .map_or_else(|| current_directory.clone(), PathBuf::from);
        let mut step = Self {
            settings,
            checkout: Checkout::new(&workspace, &current_directory.join(working_directory)),
            repository: None,
            setup_error: None,
            draw_record: None,
        };
        match read_context() {
            Ok(context) => step.connect_repository(context),
            Err(error) if is_in_actions() => {
                step.setup_error = Some((error, ExitStatus::Incomplete))
            }
            Err(_) if step.settings.is_dry_run => {}
            Err(error) => step.setup_error = Some((error, ExitStatus::BadInput)),
        }
        if let Err(error) = env::set_current_dir(working_directory) {
            let directory = quote_name(&working_directory.to_string_lossy());
            let message = format!(
                "cannot enter the working directory {directory}: {}",
                error.kind()
            );
            let diagnostic = Diagnostic::new(GithubCode::WorkingDirectory, message)
                .with_help("check `working-directory`, and that the repository is checked out");
            step.setup_error = Some((diagnostic, ExitStatus::BadInput));
        }
        step
    }

    fn connect_repository(&mut self, mut context: Context) {
        let settings = &self.settings;
        let client = ApiClient::new(
            &context.api_url,
            &context.repository,
            settings.token.clone(),
            settings.timeouts,
        );
        if let Err(error) = complete_context(&client, &mut context) {
            self.setup_error = Some((error, ExitStatus::Incomplete));
        }
        let base = Base::from_context(&context, &settings.release_branches);
        self.repository = Some(Repository {
            client,
            context,
            base,
        });
    }

    fn get_session(&self) -> Option<Session<'_>> {
        let repository = self.repository.as_ref()?;
        Some(Session {
            client: &repository.client,
            context: &repository.context,
            base: repository.base.as_ref(),
            checkout: &self.checkout,
            settings: &self.settings,
        })
    }

    /// False where the event does not say.
    pub fn is_private_repository(&self) -> bool {
        self.get_session()
            .is_some_and(|session| session.context.is_private)
    }

    /// Does nothing after a setup error, which the decision reports.
    pub fn prepare_evaluation(&self, job: &Job, state: &StateDirectory) -> io::Result<()> {
        match self.get_session() {
            Some(session) if self.setup_error.is_none() => prepare_evaluation(session, job, state),
            _ => Ok(()),
        }
    }

    /// Without `job.scores`, decides on the evaluation that is stored in `state`.
    pub fn decide_job(&mut self, job: Job, state: Option<&StateDirectory>) -> Report {
        if let Some((error, exit_status)) = &self.setup_error {
            return Report::from_errors(vec![error.clone()], *exit_status);
        }
        let mut draw_record = None;
        let report = job::catch_panic(|| match self.try_decide(job, state) {
            Ok((report, record)) => {
                draw_record = record;
                report
            }
            Err(failure) => Report::from_errors(failure.diagnostics, failure.exit_status),
        });
        self.draw_record = draw_record;
        report
    }

    fn try_decide(
        &self,
        mut job: Job,
        state: Option<&StateDirectory>,
    ) -> Result<(Report, Option<DrawRecord>), RunFailure> {
        let (session, evaluated) = match (self.get_session(), state) {
            (Some(session), _) if !job.scores.is_empty() => (session, None),
            (Some(session), Some(state)) => {
                check_can_evaluate(session.context, &job)?;
                (session, Some(load_evaluated_results(state)?))
            }
            _ if job.scores.is_empty() => {
                return Err(Diagnostic::new(CommandCode::Usage, "`scores` is empty")
                    .with_help("name the files that the evaluation wrote, or the result directory of `oloproof run`")
                    .into());
            }
            _ => {
                if self.settings.baseline_artifact.is_some() {
                    job.baseline_unavailable =
                        Some("An artifact can be fetched only inside GitHub Actions.".to_owned());
                }
                return Ok((job::run_job(&job), None));
            }
        };
        let (report, record) = decide_change(session, job, evaluated.as_ref())?;
        Ok((report, Some(record)))
    }

    /// Prints `report_text` and sets the decision's outputs. With `state`, the publication is stored
    /// for a later process, and otherwise it is sent. Errors are warnings, so the exit code is the report's.
    pub fn emit_report(
        &self,
        report: &Report,
        report_text: &str,
        state: Option<&StateDirectory>,
        log: &mut dyn Write,
    ) {
        self.print_text(report_text, log);
        let token = &self.settings.token;
        let mut publication =
            Publication::new(report, self.draw_record.clone(), &self.checkout, token);
        if self.settings.is_dry_run {
            let placeholder = Context::create_placeholder();
            let context = self
                .get_session()
                .map_or(&placeholder, |session| session.context);
            publication.append_footer(context, None);
            self.print_text(
                &publish::format_dry_run(context, &self.settings.targets, &publication),
                log,
            );
            return;
        }
        if !is_in_actions() {
            return;
        }
        let mut outputs = vec![
            ("action", report.action.as_str().to_owned()),
            ("exit-code", report.exit_code.to_string()),
        ];
        match publish::write_report_files(report, &self.settings) {
            Ok(file_outputs) => outputs.extend(file_outputs),
            Err(error) => warn_if_unwritten(Err(error), "the report files", log),
        }
        match state {
            Some(state) => {
                warn_if_unwritten(state.write_state(&publication), "the publication", log)
            }
            None => self.send_publication(publication, None, log),
        }
        warn_if_unwritten(set_outputs(&outputs), "the step's outputs", log);
    }

    /// Sends the publication that [`Step::emit_report`] stored, with a link to `report_url`.
    pub fn publish_stored_report(
        &self,
        state: &StateDirectory,
        report_url: Option<&str>,
        log: &mut dyn Write,
    ) -> io::Result<()> {
        let publication = state.read_state().ok_or(io::ErrorKind::NotFound)?;
        self.send_publication(publication, report_url, log);
        Ok(())
    }

    fn send_publication(
        &self,
        mut publication: Publication,
        report_url: Option<&str>,
        log: &mut dyn Write,
    ) {
        let session = self.get_session();
        if let Some(session) = session {
            publication.append_footer(session.context, report_url);
        }
        // The summary is written first, since a job can be cancelled while it waits for GitHub.
        warn_if_unwritten(append_summary(&publication.summary), "the job summary", log);
        let mut result = PublishResult::default();
        if let Some(Session {
            client,
            context,
            settings,
            ..
        }) = session
        {
            let send = AssertUnwindSafe(|| {
                publish::send_publication(client, context, &settings.targets, &publication)
            });
            match catch_unwind(send) {
                Ok(sent) => result = sent,
                Err(_) => result
                    .warnings
                    .push("Could not publish the report: oloproof crashed.".to_owned()),
            }
        }
        let unsent_annotations = &publication.annotations[result.sent_annotation_count..];
        let commands = publish::format_log_annotations(&result.warnings, unsent_annotations);
        print_log(log, &self.settings.token.redact_token(&commands));
        let outputs = [("check-url", result.check_url.unwrap_or_default())];
        warn_if_unwritten(set_outputs(&outputs), "the step's outputs", log);
    }

    fn print_text(&self, text: &str, log: &mut dyn Write) {
        let text = self.settings.token.redact_token(text);
        if is_in_actions() {
            disable_workflow_commands(log, |log| print_log(log, text.trim_end()));
        } else {
            print_log(log, &text);
        }
    }
}

fn is_in_actions() -> bool {
    get_variable("GITHUB_EVENT_NAME").is_some()
}

fn warn_if_unwritten(result: io::Result<()>, destination: &str, log: &mut dyn Write) {
    if let Err(error) = result {
        let message = format!("Could not write {destination}: {}.", error.kind());
        print_log(log, &format_command("warning", &[], &message));
    }
}

/// The current directory as the shell spells it, if `PWD` is valid. The system resolves its links.
fn get_logical_directory() -> PathBuf {
    let physical_directory = env::current_dir().unwrap_or_default();
    match get_variable("PWD").map(PathBuf::from) {
        Some(path)
            if path.is_absolute()
                && fs::canonicalize(&path).is_ok_and(|path| path == physical_directory) =>
        {
            path
        }
        _ => physical_directory,
    }
}
