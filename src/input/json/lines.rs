//! JSONL: one value on each line.

use std::io::Read;
use std::mem;

use memchr::memchr_iter;

use crate::diagnostic::Diagnostic;
use crate::input::io::line_blocks::{LineBlocks, LineFormat};
use crate::input::io::pipeline::{Submit, Workers, run_pipeline};
use crate::input::json::errors::{BLOCK_BYTES, MAX_RECORD_BYTES, make_record_size_error};
use crate::input::json::raw_value::Json;

/// Only LF ends a line: strings can hold U+2028 and U+0085 unescaped.
const LINE_FORMAT: LineFormat = LineFormat {
    block_bytes: BLOCK_BYTES,
    max_line_bytes: MAX_RECORD_BYTES,
    ends_at_carriage_return: false,
    make_length_error: make_record_size_error,
};

/// Whole lines, and the batch that they are parsed into.
#[derive(Default)]
struct Block<B> {
    bytes: Vec<u8>,
    first_line: u64,
    batch: B,
}

/// Calls `map` on each line that is not blank, on every core, and passes the results to `consume` in
/// file order with their line numbers. An error from either is given its line, unless it has one.
pub fn read_lines<T: Send>(
    reader: impl Read,
    map: impl Fn(&Json<'_>) -> Result<T, Diagnostic> + Sync,
    mut consume: impl FnMut(u64, T) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    read_line_batches(
        reader,
        |batch: &mut Vec<(u64, T)>, json| {
            batch.push((json.get_line(), map(json)?));
            Ok(())
        },
        |batch| {
            for (line, item) in batch {
                consume(line, item).map_err(|error| error.on_line(line))?;
            }
            Ok(())
        },
    )
}

/// [`read_lines`] for short rows: `add_line` collects a block's lines in one `B`, so that a row need
/// not allocate. When `add_line` fails, `consume` still gets the rows before that one.
pub fn read_line_batches<B: Default + Send>(
    reader: impl Read,
    add_line: impl Fn(&mut B, &Json<'_>) -> Result<(), Diagnostic> + Sync,
    mut consume: impl FnMut(B) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    run_pipeline(
        Workers::OnePerCore,
        |submit| submit_blocks(reader, submit),
        |block| parse_block(block, &add_line),
        |block| consume(mem::take(&mut block.batch)),
    )
}

fn submit_blocks<B: Default>(
    reader: impl Read,
    submit: &mut Submit<'_, Block<B>>,
) -> Result<(), Diagnostic> {
    let mut blocks = LineBlocks::new(reader, LINE_FORMAT);
    let (mut block, mut line) = (Block::default(), 1);
    while !blocks.is_finished() {
        blocks.read_block(&mut block.bytes, line)?;
        block.first_line = line;
        line += memchr_iter(b'\n', &block.bytes).count() as u64;
        let byte_count = block.bytes.len();
        block = submit(block, byte_count)?.unwrap_or_default();
    }
    Ok(())
}

fn parse_block<B>(
    block: &mut Block<B>,
    add_line: impl Fn(&mut B, &Json<'_>) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let bytes = &block.bytes;
    let mut start = 0;
    let line_ends = memchr_iter(b'\n', bytes).chain([bytes.len()]);
    for (end, line) in line_ends.zip(block.first_line..) {
        let text = &bytes[start..end];
        if !text.trim_ascii_start().is_empty() {
            let json = Json::from_bytes(text, line, end == bytes.len())?;
            add_line(&mut block.batch, &json).map_err(|error| error.on_line(line))?;
        }
        start = end + 1;
    }
    Ok(())
}
