//! Reads the files of one run, whatever tool wrote them.

mod builder;
pub mod csv;
mod files;
pub(crate) mod finish;
pub mod formats;
mod invocations;
mod io;
pub mod json;
mod options;
mod score_range;

pub use builder::case_registry::collect_qualified_ids;
pub use formats::scores;
pub use invocations::{Invocation, InvocationKind, read_invocations};
pub use io::paths::expand_patterns;
pub use io::source::{Source, decode_text, read_table_text, read_text};
pub use options::Options;

use crate::diagnostic::Diagnostic;
use crate::run::Run;

/// Reads files, directories, globs or `-` as one run.
pub fn read_run(patterns: &[String], options: &Options) -> Result<Run, Diagnostic> {
    files::read_files(
        &expand_patterns(patterns)?,
        options,
        files::ConvertedSuite::Scores,
    )
}
