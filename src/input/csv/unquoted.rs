//! Splits a block that has no quotes into cells, 64 bytes at a time.
//!
//! [`Splitter`](super::split::Splitter) defines the syntax. This accepts only text on which it gives
//! the same cells, and needs no branch on the length of a cell.

use memchr::memchr;
use wide::i8x16;

use crate::input::csv::rows::Span;
use crate::input::csv::split::trim_span;

const CHUNK_BYTES: usize = 64;

/// A bit for each byte of a chunk that is in a class.
#[derive(Default)]
struct ChunkMasks {
    delimiters: u64,
    line_feeds: u64,
    /// Control characters, spaces and bytes that are not ASCII. White space is among them.
    non_graphic: u64,
}

#[inline(always)]
fn classify_chunk(chunk: &[u8; CHUNK_BYTES], delimiter: u8) -> ChunkMasks {
    let mut masks = ChunkMasks::default();
    for (index, bytes) in chunk.as_chunks::<16>().0.iter().enumerate() {
        let vector = i8x16::from_array(bytes.map(u8::cast_signed));
        let to_bits = |lanes: i8x16| u64::from(lanes.to_bitmask()) << (index * 16);
        let splat_byte = |byte: u8| i8x16::splat(byte.cast_signed());
        masks.delimiters |= to_bits(vector.simd_eq(splat_byte(delimiter)));
        masks.line_feeds |= to_bits(vector.simd_eq(splat_byte(b'\n')));
        masks.non_graphic |= to_bits(vector.simd_lt(splat_byte(b'!')));
    }
    masks
}

/// Fills the empty `spans` with the cells of `text`, if it has no quote and each of its lines has
/// `column_count` cells and ends with LF or CRLF. If it returns false, `spans` is unspecified.
pub(super) fn split_unquoted_block(
    text: &str,
    delimiter: u8,
    column_count: usize,
    spans: &mut Vec<Span>,
) -> bool {
    let bytes = text.as_bytes();
    if !bytes.ends_with(b"\n") || memchr(b'"', bytes).is_some() {
        return false;
    }
    let (chunks, remainder) = bytes.as_chunks::<CHUNK_BYTES>();
    let mut last_chunk = [b'x'; CHUNK_BYTES];
    last_chunk[..remainder.len()].copy_from_slice(remainder);

    spans.reserve(bytes.len() / 6);
    let (mut start, mut line_count, mut non_graphic) = (0, 0, 0);
    for (index, chunk) in chunks.iter().chain([&last_chunk]).enumerate() {
        let masks = classify_chunk(chunk, delimiter);
        let mut separators = masks.delimiters | masks.line_feeds;
        line_count += masks.line_feeds.count_ones() as usize;
        non_graphic |= masks.non_graphic & !separators;
        spans.extend((0..separators.count_ones()).map(|_| {
            let end = (index * CHUNK_BYTES) as u32 + separators.trailing_zeros();
            separators &= separators.wrapping_sub(1);
            let start = std::mem::replace(&mut start, end + 1);
            Span { start, end }
        }));
    }
    let mut last_cells = spans.iter().skip(column_count - 1).step_by(column_count);
    if spans.len() != line_count * column_count
        || !last_cells.all(|span| bytes[span.end as usize] == b'\n')
    {
        return false;
    }
    non_graphic == 0 || trim_cells(text, column_count, spans)
}

/// Removes the white space around each cell. Returns false if a CR alone ends a line.
fn trim_cells(text: &str, column_count: usize, spans: &mut [Span]) -> bool {
    let bytes = text.as_bytes();
    let mut crlf_count = 0;
    for row in spans.chunks_exact_mut(column_count) {
        let last_cell = &mut row[column_count - 1];
        if bytes[..last_cell.end as usize].ends_with(b"\r") {
            last_cell.end -= 1;
            crlf_count += 1;
        }
        for span in row {
            *span = trim_span(text, span.start as usize, span.end as usize);
        }
    }
    memchr::memchr_iter(b'\r', bytes).count() == crlf_count
}

#[cfg(test)]
mod tests {
    use super::split_unquoted_block;

    #[test]
    fn accepted_blocks_have_the_cells_that_the_csv_crate_reads() {
        let pieces = ["", "a", "true", " ", "é", "\u{a0}", "case-12345", "x y"];
        let defects = [",", "\n", "\r", "\""];
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut accepted_count, mut refused_count) = (0, 0);
        for _ in 0..500 {
            let terminator = rng.choice(["\n", "\r\n"]).unwrap();
            let mut text = String::new();
            for cell_index in 0..3 * rng.usize(1..20) {
                text.extend((0..2).map(|_| rng.choice(pieces).unwrap()));
                if rng.u8(..40) == 0 {
                    text.push_str(rng.choice(defects).unwrap());
                }
                text.push_str([",", ",", terminator][cell_index % 3]);
            }
            let mut spans = Vec::new();
            if !split_unquoted_block(&text, b',', 3, &mut spans) {
                refused_count += 1;
                continue;
            }
            accepted_count += 1;
            let mut builder = csv::ReaderBuilder::new();
            let mut expected = Vec::new();
            for record in builder
                .has_headers(false)
                .from_reader(text.as_bytes())
                .records()
            {
                expected.extend(record.unwrap().iter().map(|cell| cell.trim().to_owned()));
            }
            let cells = spans
                .iter()
                .map(|span| &text[span.start as usize..span.end as usize]);
            assert_eq!(Vec::from_iter(cells), expected, "{text:?}");
        }
        assert!(accepted_count > 100 && refused_count > 100);
    }
}
