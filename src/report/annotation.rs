//! The lines of files that a report refers to.

use super::document::Report;
use crate::decision::{Action, GateReason};
use crate::policy::State;

/// A message to attach to a line of a file.
#[derive(Clone, Debug)]
pub struct Annotation {
    pub path: String,
    pub line: u64,
    pub blocks: bool,
    pub title: String,
    pub message: String,
}

impl Report {
    /// Returns an annotation for each error with a path, each relaxation, and each rule that did
    /// not pass.
    pub fn list_annotations(&self) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        for error in &self.errors {
            let Some(path) = &error.path else { continue };
            annotations.push(Annotation {
                path: path.clone(),
                line: error.line.unwrap_or(1),
                blocks: true,
                title: error.code.to_owned(),
                message: match &error.help {
                    Some(help) => format!("{}\n{help}", error.message),
                    None => error.message.clone(),
                },
            });
        }
        let policy_path = self
            .policy
            .as_ref()
            .map_or_default(|policy| policy.path.clone());
        for relaxation in self.relaxed.iter().flat_map(|relaxed| &relaxed.changes) {
            annotations.push(Annotation {
                path: policy_path.clone(),
                line: relaxation.line,
                blocks: self.reasons.contains(&GateReason::PolicyRelaxed),
                title: "Policy relaxed".to_owned(),
                message: relaxation.change.clone(),
            });
        }
        for rule in &self.rules {
            if rule.outcome.state == State::Pass {
                continue;
            }
            let mut lines = vec![rule.format_statement()];
            lines.extend_from_slice(&rule.advice);
            annotations.push(Annotation {
                path: policy_path.clone(),
                line: rule.line,
                blocks: rule.action == Action::Block,
                title: format!("{}: {}", rule.id, rule.outcome.state.as_str()),
                message: lines.join("\n"),
            });
        }
        annotations
    }
}
