//! Paths, byte sources, block readers, progress display and size limits.

mod decompress;
pub(crate) mod errors;
pub(crate) mod limits;
pub(crate) mod line_blocks;
pub(crate) mod paths;
pub(crate) mod pipeline;
pub(crate) mod progress;
pub(crate) mod source;
mod workbook;
