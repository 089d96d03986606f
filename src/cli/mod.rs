//! The command line: arguments in, exit code out.

mod common;
mod convert;
mod gate;
mod github;
mod init;
mod judge;
mod labels;
pub mod output;
mod plan;
mod run;
mod show;
mod usage;
mod waive;

use std::ffi::OsString;
use std::io::Write;
use std::panic::catch_unwind;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
pub use gate::{DecideArgs, GateArgs, ReadArgs};

use self::common::Outcome;
use crate::decision::ExitStatus;
use crate::report::Report;
use crate::{policy, render, text};

/// A release gate for AI systems: decides a policy of risk ceilings on exact intervals.
#[derive(Parser, Debug)]
#[command(name = "oloproof", version, after_help = include_str!("help/main.txt"), max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log what is read and decided to standard error
    #[arg(long, short, global = true)]
    verbose: bool,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Decide every rule of a policy on one run's results
    #[command(after_help = include_str!("help/gate.txt"))]
    Gate(GateArgs),
    /// Evaluate in rounds until the policy is decided
    #[command(after_help = include_str!("help/run.txt"))]
    Run(Box<run::Args>),
    /// Print one case in full
    Show(show::Args),
    /// Add a waiver to the policy
    Waive(waive::Args),
    /// Write a policy and a workflow that fit an export, or a working example
    #[command(after_help = include_str!("help/init.txt"))]
    Init(init::Args),
    /// Describe, compare or convert results, or check a judge
    #[command(subcommand)]
    Scores(Scores),
    /// Draw answers for people to label, and record their labels
    #[command(subcommand, after_help = include_str!("help/labels.txt"))]
    Labels(labels::Command),
    /// Size each rule before any run, or simulate the policy on a run with repeats
    #[command(after_help = include_str!("help/plan.txt"))]
    Plan(plan::Args),
    /// Gate, then publish the report on GitHub: what the action runs
    Github(Box<github::Args>),
    /// Print the JSON Schema of the policy or of the JSON report
    Schema { document: Document },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand, Debug)]
enum Scores {
    /// Gate one run or a pair; without --policy, say what each metric is and whether it changed
    #[command(after_help = include_str!("help/import.txt"))]
    Import(gate::ImportArgs),
    /// Write any supported export as a score file, losing nothing that a decision reads
    Convert(convert::Args),
    /// Check a judge against people's labels
    #[command(after_help = include_str!("help/judge.txt"))]
    Judge(judge::Args),
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Document {
    Policy,
    Report,
}

/// Runs the program on its arguments, the first of which is its name, and returns the exit code.
pub fn main(args: &[OsString]) -> u8 {
    let run_program = || match Cli::try_parse_from(args) {
        Ok(cli) => {
            if cli.verbose {
                enable_logging();
            }
            run_command(cli.command)
        }
        Err(error) => usage::report_parse_error(&error, args) as u8,
    };
    catch_unwind(run_program).unwrap_or(ExitStatus::Incomplete as u8)
}

/// Logs this crate's records only, since a library's may hold a token or a result's text.
fn enable_logging() {
    let mut builder = env_logger::Builder::new();
    builder.filter_module(env!("CARGO_CRATE_NAME"), log::LevelFilter::Debug);
    builder.format(|out, record| {
        writeln!(
            out,
            "debug: {}",
            text::escape_controls(&record.args().to_string())
        )
    });
    // This fails only if a logger is installed already.
    _ = builder.try_init();
}

fn run_command(command: Command) -> u8 {
    let outcome = match command {
        Command::Gate(args) => return args.run_command(),
        Command::Scores(Scores::Import(args)) => return args.run_command(),
        Command::Github(args) => return github::run_command(&args),
        Command::Scores(Scores::Convert(args)) => args.run_command(),
        Command::Scores(Scores::Judge(args)) => args.run_command(),
        Command::Labels(command) => command.run_command(),
        Command::Run(args) => return args.run_command(),
        Command::Show(args) => args.run_command(),
        Command::Waive(args) => args.run_command(),
        Command::Init(args) => args.run_command(),
        Command::Plan(args) => args.run_command(),
        Command::Schema {
            document: Document::Policy,
        } => print_document(&render::render_json(&policy::build_schema())),
        Command::Schema {
            document: Document::Report,
        } => print_document(&render::render_json(&Report::build_json_schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "oloproof", &mut script);
            print_document(&String::from_utf8_lossy(&script))
        }
    };
    outcome.unwrap_or_else(|errors| {
        errors.iter().for_each(output::print_diagnostic);
        ExitStatus::BadInput
    }) as u8
}

fn print_document(text: &str) -> Outcome {
    output::print_verbatim(text)?;
    Ok(ExitStatus::Allowed)
}
