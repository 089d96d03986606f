//! A report in the form that GitHub accepts: within its limits, with repository paths, and with no token.

use serde::{Deserialize, Serialize};

use crate::decision::Action;
use crate::github::client::Token;
use crate::github::draws::DrawRecord;
use crate::github::event::{Checkout, Context};
use crate::github::models::abbreviate_commit;
use crate::github::state::StateFile;
use crate::github::workflow_commands::generate_nonce;
use crate::render::render_markdown;
use crate::report::Report;
use crate::text::truncate_text;

/// A check run's summary and a comment hold 65,535 bytes. The rest is for the footer and the marker.
const MAX_API_MARKDOWN_BYTES: usize = 63_400;
/// The runner drops a summary of over 1 MiB, and masking a short secret makes a summary longer.
pub(super) const MAX_SUMMARY_BYTES: usize = 1_000_000;
const MAX_URL_BYTES: usize = 400;

#[derive(Serialize, Deserialize)]
pub(in crate::github) struct Publication {
    pub(super) conclusion: Conclusion,
    pub(super) headline: String,
    /// For the check run and the comment.
    pub(super) markdown: String,
    /// For the job summary, whose limit is higher.
    pub(in crate::github) summary: String,
    /// The blocking annotations come first.
    pub(in crate::github) annotations: Vec<Annotation>,
    draw_record: Option<DrawRecord>,
}

impl StateFile for Publication {
    const FILE_NAME: &str = "publication.json";
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Conclusion {
    Allowed,
    Warned,
    Blocked,
}

#[derive(Serialize, Deserialize)]
pub(in crate::github) struct Annotation {
    pub(super) path: String,
    pub(super) line: u32,
    pub(super) is_blocking: bool,
    pub(super) title: String,
    pub(super) message: String,
}

impl Publication {
    pub(in crate::github) fn new(
        report: &Report,
        draw_record: Option<DrawRecord>,
        checkout: &Checkout,
        token: &Token,
    ) -> Self {
        let mut annotations = Vec::new();
        for annotation in report.list_annotations() {
            // The last path is a link's target, which is the file that has the line.
            let path = checkout.list_repository_paths(&annotation.path).pop();
            annotations.push(Annotation {
                path: token.redact_token(&path.unwrap_or(annotation.path)),
                line: u32::try_from(annotation.line).unwrap_or(u32::MAX).max(1),
                is_blocking: annotation.blocks,
                title: token.redact_token(&annotation.title),
                message: token.redact_token(&annotation.message),
            });
        }
        annotations.sort_by_key(|annotation| !annotation.is_blocking);
        Self {
            conclusion: match report.action {
                Action::Allow => Conclusion::Allowed,
                Action::Warn => Conclusion::Warned,
                Action::Block => Conclusion::Blocked,
            },
            headline: token.redact_token(&report.headline),
            markdown: token.redact_token(&render_markdown(report, MAX_API_MARKDOWN_BYTES)),
            summary: token.redact_token(&render_markdown(report, MAX_SUMMARY_BYTES)),
            annotations,
            draw_record,
        }
    }

    /// Names the commit, because a comment outlives it, and links the run, because GitHub overrides
    /// a check run's `details_url`.
    pub(in crate::github) fn append_footer(&mut self, context: &Context, report_url: Option<&str>) {
        let mut footer = "\n\n".to_owned();
        if let Some(url) = report_url.filter(|url| is_link_target(url)) {
            footer += &format!("**[Open the full report]({url})**\n\n");
        }
        footer += &format!("<sub>Commit `{}`", abbreviate_commit(&context.head_commit));
        if let Some(url) = &context.run_url {
            footer += &format!(" · [Workflow run]({url})");
        }
        footer += "</sub>\n";
        for text in [&mut self.markdown, &mut self.summary] {
            text.truncate(text.trim_end().len());
            text.push_str(&footer);
        }
    }

    /// A new `external_id` for the check run. It identifies the request, and stores the draw record.
    pub(super) fn build_external_id(&self) -> String {
        let request_id = format!("oloproof-{}", generate_nonce());
        match &self.draw_record {
            Some(record) => record.append_to_external_id(&request_id),
            None => request_id,
        }
    }
}

fn is_link_target(url: &str) -> bool {
    (url.starts_with("https://") || url.starts_with("http://"))
        && url.len() <= MAX_URL_BYTES
        && url
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && !b"()<>\\".contains(&byte))
}

/// Truncates `text` to `max_chars` for a plain-text field. GitHub has rejected characters above
/// U+FFFF in those fields, so they are replaced.
pub(super) fn format_plain_field(text: &str, max_chars: usize) -> String {
    let text = text.replace(
        |character: char| character.len_utf8() == 4 || character == '\0',
        "\u{FFFD}",
    );
    truncate_text(&text, max_chars - 1)
}
