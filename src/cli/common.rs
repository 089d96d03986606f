//! Types that the commands share.

use clap::ValueEnum;

use crate::decision::ExitStatus;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum TextOrJson {
    #[default]
    Text,
    Json,
}

/// How a command that writes no report ends.
pub(super) type Outcome = Result<ExitStatus, Vec<Diagnostic>>;
