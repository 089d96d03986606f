//! One input file: its content as UTF-8, and the digest of its bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::io::decompress::{BoxedReader, decompress_stream};
pub(crate) use crate::input::io::errors::{make_encoding_error, make_read_error};
use crate::input::io::progress::{Progress, get_file_size};
use crate::input::io::workbook::{convert_workbook, is_workbook};

/// How much of a file its format is detected from.
const HEAD_BYTES: u64 = 1 << 20;

/// An open result file. Reading it gives its content decompressed, without a byte order mark, and as
/// UTF-8 if the mark said UTF-16. A workbook gives one sheet as CSV.
pub struct Source {
    path: String,
    head: Cursor<Vec<u8>>,
    rest: BoxedReader,
    /// Shared, because the decoders do not return the reader inside them.
    hasher: Arc<Mutex<Sha256>>,
    is_workbook: bool,
}

/// Reads a file's bytes as they are on disk, and hashes them.
struct HashingReader {
    file: BoxedReader,
    hasher: Arc<Mutex<Sha256>>,
    progress: Option<Arc<Progress>>,
}

impl Read for HashingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.file.read(buffer)?;
        let mut hasher = self.hasher.lock().expect("hashing does not panic");
        hasher.update(&buffer[..byte_count]);
        if let Some(progress) = &self.progress {
            progress.add_bytes(byte_count);
        }
        Ok(byte_count)
    }
}

impl Source {
    /// Opens a file, standard input for `-`, or one sheet of a workbook for `PATH#SHEET`.
    pub fn from_path(path: &str) -> Result<Self, Diagnostic> {
        Self::open_with(path, None)
    }

    pub(crate) fn open_with(
        path: &str,
        progress: Option<Arc<Progress>>,
    ) -> Result<Self, Diagnostic> {
        let (file_path, sheet_name) = split_sheet_name(path);
        let mut source = Self::open_stream(file_path, progress)
            .map_err(|error| make_read_error(&error).in_file(path))?;
        if is_workbook(source.get_head()) {
            let mut text =
                convert_workbook(&mut source, sheet_name).map_err(|error| error.in_file(path))?;
            let rest = text.split_off(text.len().min(HEAD_BYTES as usize));
            source.head = Cursor::new(text);
            source.rest = Box::new(Cursor::new(rest));
            source.is_workbook = true;
        } else if sheet_name.is_some() {
            return Err(make_read_error(&io::ErrorKind::NotFound.into()).in_file(path));
        }
        path.clone_into(&mut source.path);
        Ok(source)
    }

    fn open_stream(path: &str, progress: Option<Arc<Progress>>) -> io::Result<Self> {
        let hasher = Arc::default();
        let bytes = Box::new(HashingReader {
            file: open_file(path)?,
            hasher: Arc::clone(&hasher),
            progress,
        });
        let mut rest = Box::new(decode_stream(decompress_stream(bytes)?));
        let byte_count = get_file_size(path).unwrap_or(0).min(HEAD_BYTES);
        let mut head = Vec::with_capacity(byte_count as usize);
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self {
            path: path.to_owned(),
            head: Cursor::new(head),
            rest,
            hasher,
            is_workbook: false,
        })
    }

    pub fn get_path(&self) -> &str {
        &self.path
    }

    /// The first mebibyte of the content.
    pub fn get_head(&self) -> &[u8] {
        self.head.get_ref()
    }

    /// The content, if it is shorter than a mebibyte.
    pub(crate) fn get_whole_content(&self) -> Option<&[u8]> {
        Some(self.get_head()).filter(|head| (head.len() as u64) < HEAD_BYTES)
    }

    pub(crate) fn is_workbook(&self) -> bool {
        self.is_workbook
    }

    /// Reads to the end, and returns the SHA-256 of the file in hexadecimal.
    pub fn finish_digest(mut self) -> Result<String, Diagnostic> {
        io::copy(&mut self.rest, &mut io::sink()).map_err(|error| make_read_error(&error))?;
        let hasher = self.hasher.lock().expect("hashing does not panic");
        Ok(hex::encode(hasher.clone().finalize()))
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.rest.read(buffer),
            byte_count => Ok(byte_count),
        }
    }
}

/// The file and the sheet that `path` names. An existing path names no sheet.
pub(crate) fn split_sheet_name(path: &str) -> (&str, Option<&str>) {
    if let Some(offset) = path.to_ascii_lowercase().find(".xlsx#")
        && !Path::new(path).exists()
    {
        let (file_path, suffix) = path.split_at(offset + ".xlsx".len());
        return (file_path, Some(&suffix[1..]));
    }
    (path, None)
}

fn open_file(path: &str) -> io::Result<BoxedReader> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path)?))
}

/// The text of a small file, and its SHA-256. A file of more than `max_bytes` is refused.
pub fn read_text(path: &str, max_bytes: u64) -> Result<(String, String), Diagnostic> {
    let file = open_file(path).map_err(|error| make_read_error(&error).in_file(path))?;
    let bytes = read_limited(file, max_bytes).map_err(|error| error.in_file(path))?;
    Ok((
        decode_text(&bytes, path)?,
        hex::encode(Sha256::digest(&bytes)),
    ))
}

/// The text of a table, decoded as [`Source`] does: a workbook gives its sheet as CSV.
pub fn read_table_text(path: &str, max_bytes: u64) -> Result<String, Diagnostic> {
    let bytes = read_limited(Source::from_path(path)?, max_bytes);
    decode_text(&bytes.map_err(|error| error.in_file(path))?, path)
}

fn read_limited(reader: impl Read, max_bytes: u64) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    reader
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| make_read_error(&error))?;
    if bytes.len() as u64 > max_bytes {
        let message = format!("this file is larger than {} MiB", max_bytes >> 20);
        return Err(Diagnostic::new(TableCode::FileTooLarge, message)
            .with_help("check that the path names the right file"));
    }
    Ok(bytes)
}

/// The text of a file that is already in memory, decoded as [`read_text`] does.
pub fn decode_text(bytes: &[u8], path: &str) -> Result<String, Diagnostic> {
    let mut text = Vec::new();
    decode_stream(bytes)
        .read_to_end(&mut text)
        .map_err(|error| make_read_error(&error).in_file(path))?;
    String::from_utf8(text).map_err(|error| make_encoding_error(error.as_bytes()).in_file(path))
}

fn decode_stream<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}
