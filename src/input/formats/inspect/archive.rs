//! The zip archive that an `.eval` log is.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use tempfile::SpooledTempFile;
use zip::{CompressionMethod, ZipArchive};

use crate::diagnostic::{Diagnostic, ExportCode, TableCode};
use crate::input::io::source::make_read_error;

/// The limit on one member's uncompressed size.
const MAX_MEMBER_BYTES: u64 = 1 << 30;
/// The limit on the total uncompressed size of the members that are read.
const MAX_LOG_BYTES: u64 = 64 << 30;
/// A larger archive is spooled to a temporary file.
const MAX_IN_MEMORY_BYTES: usize = 32 << 20;

/// Whether `head` starts a zip whose first member is one that Inspect writes. A spreadsheet is a
/// zip too.
pub(super) fn is_log_archive(head: &[u8]) -> bool {
    const FILE_NAME_OFFSET: usize = 30;
    const MEMBER_PREFIXES: [&str; 5] = [
        "_journal/",
        "samples/",
        "header.json",
        "summaries.json",
        "reductions.json",
    ];
    let name = head.get(FILE_NAME_OFFSET..).unwrap_or_default();
    head.starts_with(b"PK\x03\x04")
        && MEMBER_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix.as_bytes()))
}

fn make_archive_error(cause: impl Display) -> Diagnostic {
    Diagnostic::new(
        ExportCode::DamagedArchive,
        format!("this Inspect log is corrupt or truncated: {cause}"),
    )
    .with_help("copy it again once the evaluation has finished, or run the evaluation again")
}

/// Calls `visit` with the name and content of each member whose name satisfies `predicate`. Of two
/// members with one name, only the later is read.
pub(super) fn for_each_member(
    source: impl Read,
    predicate: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&str, &[u8]) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let copy = spool_input(source).map_err(|error| make_read_error(&error))?;
    let mut archive = ZipArchive::new(BufReader::new(copy)).map_err(make_archive_error)?;
    let mut content = Vec::new();
    let mut decoder = FrameDecoder::new();
    for (index, name) in list_members(&mut archive, predicate)? {
        content.clear();
        read_member(&mut archive, index, &mut decoder, &mut content)?;
        visit(&name, &content)?;
    }
    Ok(())
}

/// A zip needs random access, and `source` may be a pipe. The copy is also exactly the bytes that
/// the input's digest covers.
fn spool_input(mut source: impl Read) -> io::Result<SpooledTempFile> {
    let mut copy = tempfile::spooled_tempfile(MAX_IN_MEMORY_BYTES);
    io::copy(&mut source, &mut copy)?;
    copy.flush()?;
    copy.rewind()?;
    Ok(copy)
}

/// The index and name of each selected member. Sizes are checked before anything is decompressed.
fn list_members(
    archive: &mut ZipArchive<impl Read + Seek>,
    predicate: impl Fn(&str) -> bool,
) -> Result<Vec<(usize, String)>, Diagnostic> {
    let mut members = Vec::new();
    let mut total_bytes = 0;
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(make_archive_error)?;
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        if !predicate(&name) {
            continue;
        }
        if member.size() > MAX_MEMBER_BYTES {
            return Err(Diagnostic::new(
                TableCode::RecordTooLarge,
                "a sample in this log decompresses to more than 1 GiB",
            )
            .with_help(
                "run the evaluation with `--no-log-images`, or keep less in each transcript",
            ));
        }
        total_bytes += member.size();
        if total_bytes > MAX_LOG_BYTES {
            return Err(Diagnostic::new(
                ExportCode::ArchiveTooLarge,
                "this log decompresses to more than 64 GiB",
            )
            .with_help(
                "run the evaluation with `--no-log-images`, or in shards with `--limit`, and pass \
                 every log",
            ));
        }
        members.push((index, name));
    }
    Ok(members)
}

fn read_member(
    archive: &mut ZipArchive<impl Read + Seek>,
    index: usize,
    decoder: &mut FrameDecoder,
    content: &mut Vec<u8>,
) -> Result<(), Diagnostic> {
    let member = archive.by_index_raw(index).map_err(make_archive_error)?;
    let (declared_bytes, checksum) = (member.size(), member.crc32());
    // One extra byte is enough to detect a declared size that is too small.
    let max_bytes = declared_bytes + 1;
    if member.compression() == CompressionMethod::ZSTD {
        decompress_zstd(BufReader::new(member), decoder, max_bytes, content)
            .map_err(make_archive_error)?;
    } else {
        drop(member);
        let member = archive.by_index(index).map_err(make_archive_error)?;
        let result = member.take(max_bytes).read_to_end(content);
        result.map_err(make_archive_error)?;
    }
    if content.len() as u64 != declared_bytes || crc32fast::hash(content) != checksum {
        return Err(make_archive_error("a member does not match its checksum"));
    }
    Ok(())
}

/// A large member has several frames, and a `StreamingDecoder` reads only one.
fn decompress_zstd(
    mut compressed: impl BufRead,
    decoder: &mut FrameDecoder,
    max_bytes: u64,
    output: &mut Vec<u8>,
) -> io::Result<()> {
    while !compressed.fill_buf()?.is_empty() && (output.len() as u64) < max_bytes {
        let frame = StreamingDecoder::new_with_decoder(&mut compressed, &mut *decoder)
            .map_err(io::Error::other)?;
        let remaining_bytes = max_bytes - output.len() as u64;
        frame.take(remaining_bytes).read_to_end(output)?;
    }
    Ok(())
}
