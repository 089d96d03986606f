//! The Actions runner's interface: environment variables, log commands, and the files that it reads.

use std::env;
use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::text;

/// The runner truncates a message at 4,096 characters.
const MAX_MESSAGE_CHARS: usize = 4000;

/// Returns `None` for a variable that is unset or empty.
pub(super) fn get_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn get_temp_directory() -> PathBuf {
    get_variable("RUNNER_TEMP").map_or_else(env::temp_dir, PathBuf::from)
}

/// 32 unpredictable hex digits. The operating system seeds the standard hasher's keys.
pub(super) fn generate_nonce() -> String {
    let hasher = RandomState::new();
    format!("{:016x}{:016x}", hasher.hash_one(0), hasher.hash_one(1))
}

/// Runs `write_log` with workflow commands disabled. Indenting untrusted text would not be enough,
/// because the runner recognises `##[` anywhere in a line.
pub(super) fn disable_workflow_commands<T>(
    log: &mut dyn Write,
    write_log: impl FnOnce(&mut dyn Write) -> T,
) -> T {
    let token = generate_nonce();
    print_log(log, &format!("::stop-commands::{token}\n"));
    let result = write_log(log);
    print_log(log, &format!("\n::{token}::\n"));
    result
}

/// A log that cannot be written must not change the decision, so errors are ignored.
pub(super) fn print_log(log: &mut dyn Write, text: &str) {
    let _ = log.write_all(text.as_bytes());
    let _ = log.flush();
}

pub(super) fn format_command(name: &str, properties: &[(&str, &str)], message: &str) -> String {
    let mut command = format!("::{name}");
    for (index, (key, value)) in properties.iter().enumerate() {
        let separator = if index == 0 { ' ' } else { ',' };
        let value = escape_data(value).replace(':', "%3A").replace(',', "%2C");
        command += &format!("{separator}{key}={value}");
    }
    let message = escape_data(&text::truncate_text(message, MAX_MESSAGE_CHARS));
    format!("{command}::{message}\n")
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

pub(super) fn set_outputs(outputs: &[(&str, String)]) -> io::Result<()> {
    append_to_runner_file("GITHUB_OUTPUT", &format_outputs(outputs))
}

pub(super) fn append_summary(markdown: &str) -> io::Result<()> {
    append_to_runner_file("GITHUB_STEP_SUMMARY", markdown)
}

fn format_outputs(outputs: &[(&str, String)]) -> String {
    let mut lines = String::new();
    for (name, value) in outputs {
        if value.contains(['\r', '\n']) {
            let delimiter = generate_nonce();
            lines += &format!("{name}<<{delimiter}\n{value}\n{delimiter}\n");
        } else {
            lines += &format!("{name}={value}\n");
        }
    }
    lines
}

fn append_to_runner_file(variable_name: &str, text: &str) -> io::Result<()> {
    let Some(path) = get_variable(variable_name) else {
        return Ok(());
    };
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn command_is_one_line_whatever_its_values() {
        let text = "5%\r\n::error::a,b";
        assert_eq!(
            format_command("error", &[("file", "a,b.yaml"), ("title", text)], text),
            "::error file=a%2Cb.yaml,title=5%25%0D%0A%3A%3Aerror%3A%3Aa%2Cb::5%25%0D%0A::error::a,b\n"
        );
    }

    #[test]
    fn output_value_cannot_set_another_output() {
        let text = format_outputs(&[("check-url", "x\naction=ALLOW".to_owned())]);
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!(lines[1..3], ["x", "action=ALLOW"]);
        assert_eq!(lines[0].strip_prefix("check-url<<"), Some(lines[3]));
    }
}
