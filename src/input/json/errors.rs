//! Limits and errors that the JSON readers share.

use crate::diagnostic::{Diagnostic, TableCode};

/// Of one line, one array element, or the rest of a document.
pub const MAX_RECORD_BYTES: usize = 256 << 20;

/// The size of a worker's block: large enough to amortise the hand-over, and small enough for the cache.
pub(crate) const BLOCK_BYTES: usize = 512 << 10;

pub(crate) fn make_record_size_error(line: u64) -> Diagnostic {
    let message = format!(
        "this line or record is larger than {} MiB",
        MAX_RECORD_BYTES >> 20
    );
    Diagnostic::new(TableCode::RecordTooLarge, message)
        .with_help("write one case per record, and leave out attachments such as images and audio")
        .on_line(line)
}

pub(crate) fn make_truncation_error() -> Diagnostic {
    Diagnostic::new(
        TableCode::HalfWritten,
        "the file ends in the middle of a record",
    )
    .with_help(
        "it was cut short or is still being written; let the evaluation finish, or export it again",
    )
}
