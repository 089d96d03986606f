//! Names the suite and system of a result, if the run has several.

use crate::decision::Subject;
use crate::text::quote_name;

#[derive(Clone, Copy)]
pub(super) struct SubjectNamer {
    has_several_subjects: bool,
    has_several_suites: bool,
}

impl SubjectNamer {
    pub(super) fn new(subjects: &[Subject]) -> Self {
        Self {
            has_several_subjects: subjects.len() > 1,
            has_several_suites: subjects
                .iter()
                .any(|subject| subject.suite != subjects[0].suite),
        }
    }

    /// Returns `None` if there is no other subject to tell `subject` from.
    pub(super) fn format_subject(self, subject: &Subject) -> Option<String> {
        let system = subject
            .system
            .as_deref()
            .filter(|_| self.has_several_subjects);
        match (system, self.has_several_suites) {
            (Some(system), true) => Some(format!("{} in {}", quote_name(system), subject.suite)),
            (Some(system), false) => Some(quote_name(system)),
            (None, true) => Some(subject.suite.to_string()),
            (None, false) => None,
        }
    }
}
