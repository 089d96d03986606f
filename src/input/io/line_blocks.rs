//! Reads a stream in blocks of whole lines.

use std::io::{self, ErrorKind, Read};

use memchr::{memrchr, memrchr2};

use crate::diagnostic::Diagnostic;
use crate::input::io::errors::make_read_error;

/// The size of the first read, which keeps a small file from initialising a whole block.
const FIRST_READ_BYTES: usize = 16 << 10;

/// How a format's lines end, and how many bytes are read at a time.
pub(crate) struct LineFormat {
    pub(crate) block_bytes: usize,
    pub(crate) max_line_bytes: usize,
    /// Whether a CR alone ends a line, as well as LF.
    pub(crate) ends_at_carriage_return: bool,
    pub(crate) make_length_error: fn(line: u64) -> Diagnostic,
}

pub(crate) struct LineBlocks<R> {
    reader: R,
    format: LineFormat,
    /// Bytes that were read and belong to the next block.
    pending: Vec<u8>,
    has_reached_end: bool,
}

impl<R: Read> LineBlocks<R> {
    pub(crate) fn new(reader: R, format: LineFormat) -> Self {
        Self {
            reader,
            format,
            pending: Vec::new(),
            has_reached_end: false,
        }
    }

    /// Whether the reader is exhausted, so that the next block is the last.
    pub(crate) fn has_reached_end(&self) -> bool {
        self.has_reached_end
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.has_reached_end && self.pending.is_empty()
    }

    /// Replaces `block` with the pending bytes and further whole lines. `line` is the number of the
    /// first. The last block need not end with a line break.
    pub(crate) fn read_block(&mut self, block: &mut Vec<u8>, line: u64) -> Result<(), Diagnostic> {
        if self.has_reached_end {
            *block = std::mem::take(&mut self.pending);
            return Ok(());
        }
        // The old content is overwritten rather than cleared, which would mean zeroing it again.
        let mut length = self.pending.len();
        block.resize(block.len().max(length), 0);
        block[..length].copy_from_slice(&self.pending);
        self.pending.clear();
        while !self.has_reached_end {
            // Doubling keeps the cost of one very long line linear in its length.
            let start = length;
            let growth = start.min(self.format.max_line_bytes.saturating_sub(start));
            let end = start + growth.max(self.format.block_bytes);
            length = self
                .fill_block(block, start, end)
                .map_err(|error| make_read_error(&error))?;
            if self.has_reached_end {
                break;
            }
            if let Some(offset) = self.find_last_line_break(&block[start..length]) {
                self.pending
                    .extend_from_slice(&block[start + offset + 1..length]);
                length = start + offset + 1;
                break;
            }
            if length > self.format.max_line_bytes {
                return Err((self.format.make_length_error)(line));
            }
        }
        block.truncate(length);
        block.shrink_to(4 * length.max(self.format.block_bytes));
        Ok(())
    }

    /// Makes `bytes` the start of the next block.
    pub(crate) fn unread_bytes(&mut self, bytes: &[u8]) {
        self.pending = [bytes, &self.pending].concat();
    }

    /// Reads into `block[length..end]` until it is full or the input ends, and returns the new length.
    fn fill_block(
        &mut self,
        block: &mut Vec<u8>,
        mut length: usize,
        end: usize,
    ) -> io::Result<usize> {
        while length < end {
            if block.len() == length {
                block.resize(
                    if length == 0 {
                        FIRST_READ_BYTES.min(end)
                    } else {
                        end
                    },
                    0,
                );
            }
            let limit = block.len().min(end);
            match self.reader.read(&mut block[length..limit]) {
                Ok(0) => {
                    self.has_reached_end = true;
                    break;
                }
                Ok(byte_count) => length += byte_count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(length)
    }

    fn find_last_line_break(&self, bytes: &[u8]) -> Option<usize> {
        if self.format.ends_at_carriage_return {
            // A final CR may be the first half of a CRLF.
            memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes))
        } else {
            memrchr(b'\n', bytes)
        }
    }
}
