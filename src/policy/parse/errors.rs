//! Collects the errors of one policy, so that parsing continues after each.

use std::cell::{Cell, RefCell};

use crate::diagnostic::{Diagnostic, ErrorCode};
use crate::policy::document::{Document, Span};

/// Further errors are counted and not stored.
const MAX_STORED_ERRORS: usize = 100;

pub(super) struct ErrorCollector<'a> {
    pub(super) document: &'a Document,
    errors: RefCell<Vec<Diagnostic>>,
    error_count: Cell<usize>,
}

impl<'a> ErrorCollector<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        Self {
            document,
            errors: RefCell::default(),
            error_count: Cell::new(0),
        }
    }

    pub(super) fn report_error(
        &self,
        span: Span,
        code: impl Into<ErrorCode>,
        message: &str,
        help: &str,
    ) {
        if !self.is_full() {
            let error = self
                .document
                .make_error(span, code, message)
                .with_help(help);
            self.errors.borrow_mut().push(error);
        }
        self.error_count.update(|count| count + 1);
    }

    pub(super) fn count_errors(&self) -> usize {
        self.error_count.get()
    }

    pub(super) fn is_full(&self) -> bool {
        self.count_errors() >= MAX_STORED_ERRORS
    }

    pub(super) fn into_errors(self) -> Vec<Diagnostic> {
        self.errors.into_inner()
    }
}
