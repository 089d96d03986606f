//! `waive`: adds a waiver to the policy file.

use std::fs::{self, File};
use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::common::Outcome;
use super::output::print_status;
use crate::atomic_write::{Overwrite, write_file};
use crate::decision::ExitStatus;
use crate::diagnostic::{Diagnostic, PolicyCode};
use crate::job::load_valid_policy;
use crate::policy::{
    Check, DEFAULT_POLICY_PATH, MAX_WAIVER_DAYS, Policy, WaiverFields, add_waiver, parse_policy,
};
use crate::text::{quote_name, suggest_name};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

#[derive(clap::Args, Debug)]
#[command(after_help = include_str!("help/waive.txt"))]
pub(super) struct Args {
    /// The id of the rule
    #[arg(value_parser = parse_nonblank_text)]
    rule: String,
    /// Waive only this case of a count rule; may be repeated
    #[arg(long = "case", value_name = "ID", value_parser = parse_nonblank_text)]
    cases: Vec<String>,
    /// Why the exemption is acceptable; reports show it
    #[arg(long, value_name = "TEXT", value_parser = parse_nonblank_text)]
    reason: String,
    /// The last day on which it applies (YYYY-MM-DD), at most 90 days ahead
    #[arg(long, value_name = "DATE", conflicts_with = "days")]
    expires: Option<Date>,
    /// The number of days from today to the last day on which it applies
    #[arg(long, value_name = "COUNT", default_value_t = 14)]
    #[arg(value_parser = clap::value_parser!(i32).range(0..=i64::from(MAX_WAIVER_DAYS)))]
    days: i32,
    /// The policy file to edit
    #[arg(long, value_name = "FILE", default_value = DEFAULT_POLICY_PATH)]
    policy: String,
    /// Use this date as today's
    #[arg(long, value_name = "DATE")]
    as_of: Option<Date>,
}

fn parse_nonblank_text(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("it must not be blank"),
        trimmed => Ok(trimmed.to_owned()),
    }
}

impl Args {
    pub(super) fn run_command(&self) -> Outcome {
        let expires = self.resolve_expiry_date()?;
        let _lock = lock_parent_directory(Path::new(&self.policy));
        let mut policy = load_valid_policy(&self.policy)?;
        self.validate_rule(&policy)?;
        let byte_order_mark = self.read_byte_order_mark()?;
        let mut cases: Vec<Option<&str>> =
            self.cases.iter().map(|case| Some(case.as_str())).collect();
        if cases.is_empty() {
            cases.push(None);
        }
        let (mut text, mut messages) = (String::new(), Vec::new());
        for case in cases {
            let waiver = WaiverFields {
                rule: &self.rule,
                case,
                reason: &self.reason,
                expires,
            };
            messages.push(describe_waiver(&policy, waiver));
            text = add_waiver(&policy, waiver)?;
            (policy, _) = parse_policy(&self.policy, &text);
        }
        write_file(Path::new(&self.policy), Overwrite::Update, |output| {
            write!(output, "{byte_order_mark}{text}")
        })?;
        for message in messages {
            print_status(&message);
        }
        print_status(&format!(
            "Commit {}. In a pull request, the change needs approval.",
            quote_name(&self.policy)
        ));
        Ok(ExitStatus::Allowed)
    }

    fn resolve_expiry_date(&self) -> Result<Date, Diagnostic> {
        let today = self
            .as_of
            .unwrap_or_else(|| TimeZone::UTC.to_datetime(Timestamp::now()).date());
        let expires = self
            .expires
            .unwrap_or(today.saturating_add(self.days.days()));
        let latest = today.saturating_add(MAX_WAIVER_DAYS.days());
        if !(today..=latest).contains(&expires) {
            let message = format!("`--expires` must be from {today} to {latest}, not {expires}");
            let help = format!(
                "a waiver lasts at most {MAX_WAIVER_DAYS} days; renew it with the same command"
            );
            return Err(Diagnostic::new(PolicyCode::OutOfRange, message).with_help(help));
        }
        Ok(expires)
    }

    fn validate_rule(&self, policy: &Policy) -> Result<(), Diagnostic> {
        let id = quote_name(&self.rule);
        let Some(rule) = policy.rules.iter().find(|rule| rule.id == self.rule) else {
            let rule_ids = policy.rules.iter().map(|rule| rule.id.as_str());
            return Err(
                Diagnostic::new(PolicyCode::UnknownRule, format!("there is no rule {id}"))
                    .in_file(&self.policy)
                    .with_help(suggest_name(&self.rule, rule_ids, "the rules are")),
            );
        };
        if !self.cases.is_empty() && !matches!(rule.check, Check::Count { .. }) {
            let message = format!("`--case` applies only to a count rule, and {id} is not one");
            return Err(policy
                .document
                .make_error(rule.spans.mapping, PolicyCode::ConflictingKeys, message)
                .with_help("omit `--case` to waive the whole rule"));
        }
        Ok(())
    }

    /// The file's byte order mark, if any. The file must be UTF-8, because it is rewritten as UTF-8.
    fn read_byte_order_mark(&self) -> Result<&'static str, Diagnostic> {
        match fs::read_to_string(&self.policy) {
            Ok(text) if text.starts_with(BYTE_ORDER_MARK) => Ok(BYTE_ORDER_MARK),
            Ok(_) => Ok(""),
            Err(_) => Err(Diagnostic::new(
                PolicyCode::PolicyNotEditable,
                "`waive` edits only UTF-8 files",
            )
            .in_file(&self.policy)
            .with_help("save the policy as UTF-8, or add the waiver in an editor")),
        }
    }
}

/// Serializes concurrent edits. The lock is on the directory, because each edit replaces the file.
/// Returns `None` where a directory cannot be locked, as on Windows.
fn lock_parent_directory(path: &Path) -> Option<File> {
    let directory = File::open(path.canonicalize().ok()?.parent()?).ok()?;
    directory.lock().ok()?;
    Some(directory)
}

fn describe_waiver(policy: &Policy, waiver: WaiverFields<'_>) -> String {
    let action = if waiver.find_existing(policy).is_some() {
        "Renewed"
    } else {
        "Added"
    };
    let rule = quote_name(waiver.rule);
    let effect = match waiver.case {
        Some(case) => format!("{rule} ignores the case {}", quote_name(case)),
        None => format!("{rule} only warns"),
    };
    format!("{action} a waiver: {effect} through {}.", waiver.expires)
}
