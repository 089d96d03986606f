//! Splits a large JSON document into the elements of its long arrays.
//!
//! This only finds where values end. Parsing each value afterwards is what validates it.

use std::io::{BufRead, BufReader, Read};
use std::mem;
use std::ops::Range;

use memchr::{memchr_iter, memchr2};

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::io::errors::make_read_error;
use crate::input::io::pipeline::{Submit, Workers, run_pipeline};
use crate::input::json::errors::{
    BLOCK_BYTES, MAX_RECORD_BYTES, make_record_size_error, make_truncation_error,
};
use crate::input::json::raw_value::Json;

/// Which part of a document a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An element of the array whose path has this index.
    Element(usize),
    /// The document with those arrays emptied. It comes after their elements.
    Rest,
}

/// Calls `map` on each element of the arrays at `paths` and then on the rest of the document, and
/// passes the results to `consume` in file order.
///
/// A path is a list of keys, and the empty path is a document that is an array. Documents may follow
/// one another, so this reads JSONL too, though more slowly than `read_lines`.
pub fn split_document<T: Send>(
    reader: impl Read,
    paths: &[&[&str]],
    map: impl Fn(Part, &Json<'_>) -> Result<T, Diagnostic> + Sync,
    mut consume: impl FnMut(u64, T) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    run_pipeline(
        Workers::OnePerCore,
        |submit| submit_blocks(reader, paths, submit),
        |block: &mut Block<T>| {
            for RawPart { part, line, range } in block.parts.drain(..) {
                let json = Json::from_bytes(&block.bytes[range], line, false)?;
                let item = map(part, &json).map_err(|error| error.on_line(line))?;
                block.items.push((line, item));
            }
            Ok(())
        },
        |block| {
            for (line, item) in block.items.drain(..) {
                consume(line, item).map_err(|error| error.on_line(line))?;
            }
            Ok(())
        },
    )
}

fn submit_blocks<T>(
    reader: impl Read,
    paths: &[&[&str]],
    submit: &mut Submit<'_, Block<T>>,
) -> Result<(), Diagnostic> {
    let mut splitter = Splitter {
        input: Input {
            reader: BufReader::with_capacity(64 << 10, reader),
            line: 1,
        },
        paths,
        submit,
        block: Block::default(),
        rest: Vec::new(),
    };
    let outcome = splitter.split_documents();
    // The parts before an error may hold an earlier one.
    if !splitter.block.parts.is_empty() {
        splitter.flush_block()?;
    }
    outcome
}

struct Block<T> {
    bytes: Vec<u8>,
    parts: Vec<RawPart>,
    /// The mapped parts, each with its line.
    items: Vec<(u64, T)>,
}

impl<T> Default for Block<T> {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            parts: Vec::new(),
            items: Vec::new(),
        }
    }
}

struct RawPart {
    part: Part,
    line: u64,
    /// In [`Block::bytes`].
    range: Range<usize>,
}

struct Splitter<'a, 'b, R, T> {
    input: Input<R>,
    paths: &'a [&'a [&'a str]],
    submit: &'a mut Submit<'b, Block<T>>,
    block: Block<T>,
    /// Keeps the newlines of the elements that were removed, so that errors in it have the right line.
    rest: Vec<u8>,
}

impl<R: Read, T> Splitter<'_, '_, R, T> {
    fn split_documents(&mut self) -> Result<(), Diagnostic> {
        while let Some(first) = self.input.peek_byte(&mut self.rest)? {
            if !matches!(first, b'{' | b'[') {
                return Err(self.input.make_syntax_error("`{` or `[`"));
            }
            self.rest.clear();
            let line = self.input.line;
            self.split_value(&[])?;
            let start = self.block.bytes.len();
            self.block.bytes.append(&mut self.rest);
            self.add_part(Part::Rest, line, start)?;
        }
        Ok(())
    }

    /// Recurses no deeper than the longest path.
    fn split_value(&mut self, path: &[&str]) -> Result<(), Diagnostic> {
        let path_index = self.paths.iter().position(|target| *target == path);
        let is_prefix = self
            .paths
            .iter()
            .any(|target| target.len() > path.len() && target.starts_with(path));
        match (self.input.require_byte(&mut self.rest)?, path_index) {
            (b'[', Some(array)) => {
                self.split_members(b']', |splitter| splitter.split_element(array))
            }
            (b'{', _) if is_prefix => {
                self.split_members(b'}', |splitter| splitter.split_entry(path))
            }
            _ => self.input.copy_value(&mut self.rest),
        }
    }

    fn split_members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.input.copy_byte(&mut self.rest);
        if self.input.require_byte(&mut self.rest)? != close {
            member(self)?;
            while self.input.require_byte(&mut self.rest)? == b',' {
                self.input.copy_byte(&mut self.rest);
                if close == b']' {
                    self.rest.pop();
                }
                member(self)?;
            }
        }
        self.expect_byte(close)
    }

    fn split_entry(&mut self, path: &[&str]) -> Result<(), Diagnostic> {
        self.input.require_byte(&mut self.rest)?;
        let start = self.rest.len();
        self.input.copy_value(&mut self.rest)?;
        let key: String = serde_json::from_slice(&self.rest[start..]).unwrap_or_default();
        self.expect_byte(b':')?;
        self.split_value(&[path, &[&key]].concat())
    }

    fn expect_byte(&mut self, byte: u8) -> Result<(), Diagnostic> {
        if self.input.require_byte(&mut self.rest)? != byte {
            return Err(self
                .input
                .make_syntax_error(&format!("`{}`", char::from(byte))));
        }
        self.input.copy_byte(&mut self.rest);
        Ok(())
    }

    fn split_element(&mut self, array: usize) -> Result<(), Diagnostic> {
        self.input.require_byte(&mut self.rest)?;
        let (line, start) = (self.input.line, self.block.bytes.len());
        self.input.copy_value(&mut self.block.bytes)?;
        self.rest
            .resize(self.rest.len() + (self.input.line - line) as usize, b'\n');
        self.add_part(Part::Element(array), line, start)
    }

    fn add_part(&mut self, part: Part, line: u64, start: usize) -> Result<(), Diagnostic> {
        self.block.parts.push(RawPart {
            part,
            line,
            range: start..self.block.bytes.len(),
        });
        if self.block.bytes.len() < BLOCK_BYTES {
            Ok(())
        } else {
            self.flush_block()
        }
    }

    fn flush_block(&mut self) -> Result<(), Diagnostic> {
        let size = self.block.bytes.len();
        self.block = (self.submit)(mem::take(&mut self.block), size)?.unwrap_or_default();
        self.block.bytes.clear();
        self.block.bytes.shrink_to(2 * BLOCK_BYTES);
        self.block.parts.clear();
        Ok(())
    }
}

struct Input<R> {
    reader: BufReader<R>,
    line: u64,
}

impl<R: Read> Input<R> {
    fn make_syntax_error(&self, expected: &str) -> Diagnostic {
        let message = format!("this is not valid JSON: expected {expected}");
        Diagnostic::new(TableCode::InvalidJson, message)
            .with_help(
                "export the file again, and check that `--from`, if given, names the tool \
                 that wrote it",
            )
            .on_line(self.line)
    }

    /// The next byte that is not white space, left unread. The newlines before it go to `out`.
    fn peek_byte(&mut self, out: &mut Vec<u8>) -> Result<Option<u8>, Diagnostic> {
        loop {
            let bytes = self
                .reader
                .fill_buf()
                .map_err(|error| make_read_error(&error))?;
            let spaces = bytes.len() - bytes.trim_ascii_start().len();
            let (next, newlines) = (
                bytes.get(spaces).copied(),
                memchr_iter(b'\n', &bytes[..spaces]).count(),
            );
            self.reader.consume(spaces);
            self.line += newlines as u64;
            out.resize(out.len() + newlines, b'\n');
            if out.len() > MAX_RECORD_BYTES {
                return Err(make_record_size_error(self.line));
            }
            if next.is_some() || spaces == 0 {
                return Ok(next);
            }
        }
    }

    /// [`Self::peek_byte`], where the end of the file is an error.
    fn require_byte(&mut self, out: &mut Vec<u8>) -> Result<u8, Diagnostic> {
        self.peek_byte(out)?
            .ok_or_else(|| make_truncation_error().on_line(self.line))
    }

    /// Moves the byte that [`Self::peek_byte`] found.
    fn copy_byte(&mut self, out: &mut Vec<u8>) {
        out.extend(self.reader.buffer().first());
        self.reader.consume(1);
    }

    fn copy_value(&mut self, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let (start, first_line, mut scanner) = (out.len(), self.line, ValueScanner::default());
        loop {
            let bytes = self
                .reader
                .fill_buf()
                .map_err(|error| make_read_error(&error))?;
            if bytes.is_empty() {
                return Err(make_truncation_error().on_line(self.line));
            }
            let end = scanner.find_end(bytes);
            let byte_count = end.unwrap_or(bytes.len());
            out.extend_from_slice(&bytes[..byte_count]);
            self.line += memchr_iter(b'\n', &bytes[..byte_count]).count() as u64;
            self.reader.consume(byte_count);
            match (out.len() - start, end) {
                (0, _) => return Err(self.make_syntax_error("a value")),
                (len, _) if len > MAX_RECORD_BYTES => {
                    return Err(make_record_size_error(first_line));
                }
                (_, Some(_)) => return Ok(()),
                _ => {}
            }
        }
    }
}

/// The nesting state inside a value, between chunks of input.
#[derive(Default)]
struct ValueScanner {
    depth: usize,
    in_string: bool,
    /// The last bytes ended on a backslash.
    is_escaped: bool,
}

impl ValueScanner {
    /// Where the value ends, if it does in `bytes`.
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut offset = usize::from(mem::take(&mut self.is_escaped));
        while offset < bytes.len() {
            if self.in_string {
                offset += memchr2(b'"', b'\\', &bytes[offset..])? + 1;
                if bytes[offset - 1] == b'\\' {
                    offset += 1;
                    continue;
                }
                self.in_string = false;
            } else {
                offset += 1;
                match bytes[offset - 1] {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' | b',' if self.depth == 0 => return Some(offset - 1),
                    b'}' | b']' => self.depth -= 1,
                    _ => continue,
                }
            }
            if self.depth == 0 && !self.in_string {
                return Some(offset);
            }
        }
        self.is_escaped = offset > bytes.len();
        None
    }
}
