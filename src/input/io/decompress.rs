//! Streaming decompression of gzip and zstd files.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::read::MultiGzDecoder;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::io::errors::wrap_diagnostic;

const MAX_UNPACKED_BYTES: u64 = 16 << 30;

pub(crate) type BoxedReader = Box<dyn Read + Send>;

/// The content of `reader`, decompressed if it starts with the signature of gzip or zstd.
pub(crate) fn decompress_stream(mut reader: BoxedReader) -> io::Result<BoxedReader> {
    let mut signature = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut signature)?;
    let stream = Cursor::new(signature.clone()).chain(reader);
    let decoder: BoxedReader = match signature[..] {
        [0x1F, 0x8B, ..] => Box::new(MultiGzDecoder::new(stream)),
        [0x28, 0xB5, 0x2F, 0xFD] => Box::new(ZstdFrames {
            input: Some(BufReader::new(stream)),
            frame: None,
        }),
        _ => return Ok(Box::new(stream)),
    };
    Ok(Box::new(LimitedDecoder {
        decoder,
        remaining_bytes: MAX_UNPACKED_BYTES,
    }))
}

/// Limits a decoder's output, and turns its errors into diagnostics.
struct LimitedDecoder {
    decoder: BoxedReader,
    remaining_bytes: u64,
}

impl Read for LimitedDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.decoder.read(buffer).map_err(|error| {
            let message = format!("this compressed file is damaged or truncated: {error}");
            let diagnostic = Diagnostic::new(TableCode::DamagedFile, message);
            wrap_diagnostic(diagnostic.with_help("copy or compress it again"))
        })?;
        if byte_count as u64 > self.remaining_bytes {
            let message = format!(
                "this file unpacks to more than {} GiB",
                MAX_UNPACKED_BYTES >> 30
            );
            let diagnostic = Diagnostic::new(TableCode::FileTooLarge, message);
            return Err(wrap_diagnostic(
                diagnostic.with_help("unpack it, or split it into shards"),
            ));
        }
        self.remaining_bytes -= byte_count as u64;
        Ok(byte_count)
    }
}

/// Decodes consecutive zstd frames. `StreamingDecoder` stops after one, and verifies no checksum.
struct ZstdFrames<R: BufRead> {
    /// The input, between frames.
    input: Option<R>,
    frame: Option<StreamingDecoder<R, FrameDecoder>>,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(mut input) = self.input.take()
                && !input.fill_buf()?.is_empty()
            {
                self.frame = Some(StreamingDecoder::new(input).map_err(io::Error::other)?);
            }
            let Some(frame) = &mut self.frame else {
                return Ok(0);
            };
            let byte_count = frame.read(buffer)?;
            if byte_count > 0 || buffer.is_empty() {
                return Ok(byte_count);
            }
            let checksum = frame.decoder.get_checksum_from_data();
            if checksum.is_some() && checksum != frame.decoder.get_calculated_checksum() {
                return Err(io::Error::other("checksum mismatch"));
            }
            self.input = self.frame.take().map(StreamingDecoder::into_inner);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::LimitedDecoder;
    use crate::input::io::errors::make_read_error;

    #[test]
    fn output_past_the_limit_is_refused() {
        let mut decoder = LimitedDecoder {
            decoder: Box::new(io::repeat(b'\n')),
            remaining_bytes: 100_000,
        };
        let error = io::copy(&mut decoder, &mut io::sink()).unwrap_err();
        assert_eq!(make_read_error(&error).code.as_str(), "file_too_large");
    }
}
