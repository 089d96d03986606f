//! What each report format shows, and where reports are written.

mod details;
mod escaping;
mod files;
mod formats;
mod mutations;
mod pull_requests;
mod redaction;
mod show;
mod support_suite;
mod wording;

const FORMATS: [&str; 5] = ["text", "markdown", "json", "junit", "html"];
