//! The report files that the action's outputs name.

use std::{fs, io};

use super::publication::MAX_SUMMARY_BYTES;
use crate::github::settings::Settings;
use crate::github::workflow_commands::{generate_nonce, get_temp_directory};
use crate::render::{render_html, render_json, render_markdown};
use crate::report::Report;

/// Returns each output's name and path. The directory is new, so that no later step can read the
/// report of an earlier gate.
pub(in crate::github) fn write_report_files(
    report: &Report,
    settings: &Settings,
) -> io::Result<Vec<(&'static str, String)>> {
    let nonce = generate_nonce();
    let directory = get_temp_directory().join(format!("oloproof-{nonce}"));
    fs::create_dir_all(&directory)?;
    // The file's name becomes the artifact's, which must be unique across a run's jobs and attempts.
    let html_name = format!(
        "report-{}-{}.html",
        settings.targets.get_slug(),
        &nonce[..8]
    );
    let mut outputs = Vec::new();
    for (output_name, file_name, content) in [
        ("report-json", "report.json", render_json(report)),
        (
            "report-markdown",
            "report.md",
            render_markdown(report, MAX_SUMMARY_BYTES),
        ),
        ("report-html", &html_name, render_html(report)),
    ] {
        let path = directory.join(file_name);
        fs::write(&path, settings.token.redact_token(&content))?;
        outputs.push((output_name, path.display().to_string()));
    }
    Ok(outputs)
}
