//! Annotations in the job's log, for those that no check run carries.

use super::publication::Annotation;
use crate::github::workflow_commands::format_command;
use crate::text::format_integer;

/// The runner keeps this many annotations of each level from a step, and silently drops the rest.
const MAX_LOG_ANNOTATIONS: usize = 10;

/// Formats the gate's own `warnings`, and then as many of `annotations` as the runner keeps.
pub(in crate::github) fn format_log_annotations(
    warnings: &[String],
    annotations: &[Annotation],
) -> String {
    let mut log = String::new();
    for warning in warnings {
        log += &format_command("warning", &[], warning);
    }
    let (errors, others): (Vec<_>, Vec<_>) = annotations
        .iter()
        .partition(|annotation| annotation.is_blocking);
    // The action's last step adds one error, which counts towards the same limit.
    log += &format_level("error", &errors, MAX_LOG_ANNOTATIONS - 1);
    log += &format_level(
        "warning",
        &others,
        MAX_LOG_ANNOTATIONS.saturating_sub(warnings.len()),
    );
    log
}

fn format_level(level: &str, annotations: &[&Annotation], max_count: usize) -> String {
    let mut shown_count = annotations.len();
    if shown_count > max_count {
        shown_count = max_count.saturating_sub(1);
    }
    let mut log = String::new();
    for annotation in &annotations[..shown_count] {
        let line = annotation.line.to_string();
        let properties = [
            ("file", &*annotation.path),
            ("line", &line),
            ("title", &annotation.title),
        ];
        log += &format_command(level, &properties, &annotation.message);
    }
    if shown_count < annotations.len() {
        let omitted_count = format_integer((annotations.len() - shown_count) as u64);
        let message = format!("{omitted_count} more did not fit in the log; see the job summary.");
        log += &format_command(level, &[], &message);
    }
    log
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotations_over_the_runner_limit_are_counted() {
        let annotations: Vec<Annotation> = (0..60)
            .map(|index| Annotation {
                path: "release.yaml".to_owned(),
                line: 3,
                is_blocking: index % 2 == 0,
                title: "rule".to_owned(),
                message: "rule".to_owned(),
            })
            .collect();
        let log = format_log_annotations(&["no check run".to_owned()], &annotations);
        assert_eq!(
            (
                log.matches("::error").count(),
                log.matches("::warning").count()
            ),
            (9, 10)
        );
        assert!(log.contains("::error::22 more did not fit"), "{log}");
        assert!(log.contains("::warning::22 more did not fit"), "{log}");
    }
}
