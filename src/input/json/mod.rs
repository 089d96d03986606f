//! Streaming JSON, with the deviations that evaluation tools write.
//!
//! [`read_lines`] splits JSONL into lines, and [`split_document`] splits a large document into the
//! elements of its arrays. Both parse on every core and deliver in file order, so the number of cores
//! affects only the time. Streaming JSON crates are single-threaded, so the splitting is done here.

mod errors;
mod key_paths;
mod lines;
mod python;
mod raw_value;
mod repair;
mod split;

pub use errors::MAX_RECORD_BYTES;
pub(crate) use errors::{make_record_size_error, make_truncation_error};
pub use key_paths::KeyPaths;
pub use lines::{read_line_batches, read_lines};
pub use python::parse_literal;
pub use raw_value::{Json, Text};
pub use split::{Part, split_document};
