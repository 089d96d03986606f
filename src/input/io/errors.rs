//! Errors about a file's bytes.

use std::{error, fmt, io};

use crate::diagnostic::{Diagnostic, TableCode};

/// Carries a diagnostic through [`io::Read`].
#[derive(Debug)]
struct WrappedDiagnostic(Diagnostic);

impl fmt::Display for WrappedDiagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl error::Error for WrappedDiagnostic {}

/// An I/O error from which [`make_read_error`] recovers `diagnostic`.
pub(crate) fn wrap_diagnostic(diagnostic: Diagnostic) -> io::Error {
    io::Error::other(WrappedDiagnostic(diagnostic))
}

pub(crate) fn make_read_error(error: &io::Error) -> Diagnostic {
    if let Some(WrappedDiagnostic(diagnostic)) =
        error.get_ref().and_then(|inner| inner.downcast_ref())
    {
        return diagnostic.clone();
    }
    if error.kind() == io::ErrorKind::NotFound {
        return Diagnostic::new(TableCode::CannotRead, "there is no such file").with_help(
            "check the path and the working directory, and that the step that writes it ran",
        );
    }
    Diagnostic::new(
        TableCode::CannotRead,
        format!("cannot read this file: {error}"),
    )
    .with_help("check that the path names a file that may be read")
}

/// The error for a binary format that has no reader here, if `head` starts with its signature.
pub(crate) fn find_binary_format_error(head: &[u8]) -> Option<Diagnostic> {
    let (description, help) = match head {
        [b'P', b'A', b'R', b'1', 0..0x20, ..] => (
            "a Parquet file",
            "convert it to CSV, for example with `pandas.read_parquet(IN).to_csv(OUT, index=False)`",
        ),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xFF, 0xFF, 0xFF, 0xFF, ..] => {
            ("an Arrow file", "export the table as CSV or JSONL")
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => (
            "an .xls or encrypted workbook",
            "save it as .xlsx without a password, or as CSV",
        ),
        [b'P', b'K', 3, 4, ..] => (
            "a zip archive or a workbook",
            "if it is a workbook, save it as CSV; otherwise unpack it",
        ),
        [0x1F, 0x8B, ..]
        | [0x28, 0xB5, 0x2F, 0xFD, ..]
        | [0xFD, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => ("compressed", "unpack it"),
        _ if head
            .get(257..)
            .is_some_and(|rest| rest.starts_with(b"ustar"))
            && head.contains(&0) =>
        {
            ("a tar archive", "unpack it, and name the directory")
        }
        _ => return None,
    };
    let message = format!("this file is {description}, not text");
    Some(Diagnostic::new(TableCode::NotText, message).with_help(help))
}

/// The error for `bytes` that are not UTF-8 text.
pub(crate) fn make_encoding_error(bytes: &[u8]) -> Diagnostic {
    find_binary_format_error(bytes).unwrap_or_else(|| {
        Diagnostic::new(TableCode::NotUtf8, "this file is not UTF-8 text")
            .with_help("save it as UTF-8")
    })
}

pub(crate) fn make_no_rows_error() -> Diagnostic {
    Diagnostic::new(TableCode::NoRows, "this file has no rows")
        .with_help("check that the step that writes it ran to its end")
}
